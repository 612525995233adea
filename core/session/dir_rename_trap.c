#include "core/session/dir_rename_trap.h"

#include <fcntl.h>
#include <sys/param.h>

#include "core/base/file.h"
#include "core/base/path.h"
#include "core/jail/stage.h"
#include "core/session/checkpointer.h"
#include "core/session/gate.h"
#include "core/workspace/dir_rename.h"

struct move {
	struct request request;
	struct decision decision;
	int view;	       /* The overlay that has the directory. */
	const char *top;       /* Its path, or "" for the workspace. */
	const char *from, *to; /* In the view. */
	struct strlist directories, files;
	int code;
};

static void finish(struct move *move)
{
	decision_free(&move->decision);
	strlist_free(&move->directories);
	strlist_free(&move->files);
	close(move->view);
	trap_free(move->request.trap);
	free(move);
}

static void refuse(struct move *move, struct decision decision)
{
	decision.verdict = VERDICT_DENY;
	decision.prompt = move->decision.prompt;
	request_record(&move->request, &decision);
	finish(move);
}

static void rename_directory(void *context)
{
	struct move *move = context;

	move->code = dir_rename_run(move->view, &move->directories, &move->files, move->to) < 0
			     ? errno
			     : 0;
}

static void on_renamed(void *context)
{
	struct move *move = context;

	trap_return(move->request.trap, move->code);
	finish(move);
}

static void list(void *context)
{
	struct move *move = context;

	move->code = dir_rename_list(move->view, move->from, &move->directories, &move->files) < 0
			     ? errno
			     : 0;
}

/* The strictest rule about a file inside, other than the one that the directory has passed. */
static struct decision judge_contents(const struct move *move)
{
	struct decision worst = { .verdict = VERDICT_ALLOW };
	struct action action = move->request.trap->action;
	const struct policy *policy = &move->request.supervisor->policy;
	const struct decision own = policy_decide(policy, &action);

	action.is_dir = false;
	for (size_t i = 0; i < move->files.count && worst.verdict != VERDICT_DENY; i++) {
		const struct action *whole = &move->request.trap->action;
		scoped_free char *from = path_join(move->top, move->files.items[i]);
		scoped_free char *to = path_join(whole->to, path_beneath(from, whole->path));
		struct decision decision;

		action.path = from;
		action.to = to;
		decision = policy_decide(policy, &action);
		if (decision.by == BY_RULE && decision.verdict < worst.verdict &&
		    decision.rule != own.rule)
			worst = decision;
	}
	return worst;
}

/* EXDEV makes mv go file by file, and so each is asked about. */
static void on_listed(void *context)
{
	struct move *move = context;
	const struct decision worst = judge_contents(move);

	if (worst.verdict == VERDICT_DENY) {
		refuse(move, worst);
		return;
	}
	move->code = worst.verdict == VERDICT_ASK ? EXDEV : move->code;
	if (move->code) {
		on_renamed(move);
	} else if (request_record(&move->request, &move->decision) > 0) {
		if (!*move->top)
			checkpointer_folder_moves(move->request.supervisor->checkpointer,
						  move->request.trap, &move->files);
		workers_run(move->request.supervisor->workers, rename_directory, on_renamed, move);
	} else {
		finish(move);
	}
}

/* A cache under mounts.scratch is an overlay too. Returns its step if the rename needs our help. */
static const struct mount_step *find_scratch(const struct supervisor *supervisor,
					     const struct action *action)
{
	const struct mount_plan *plan = &supervisor->layout.plan;
	const struct mount_step *step = plan_step_at(plan, action->path);
	scoped_free char *lower = NULL, *layer = NULL;
	scoped_fd int upper = -1;
	const char *within;
	struct stat status;

	if (!step || step->kind != STEP_SCRATCH || plan_step_at(plan, action->to) != step)
		return NULL;
	within = path_beneath(action->path, step->target);
	lower = path_join(step->source, within);
	layer = xasprintf(STAGE_SCRATCH "/%td/" SESSION_UPPER, step - plan->steps);
	upper = file_open_beneath(supervisor->session->dir, layer, O_PATH | O_DIRECTORY, 0);
	return *within && upper >= 0 && lstat(lower, &status) == 0 && S_ISDIR(status.st_mode) &&
			       dir_rename_is_needed(upper, within)
		       ? step
		       : NULL;
}

bool dir_rename_take_trap(struct supervisor *supervisor, struct trap *trap,
			  const struct decision *decision)
{
	const struct action *action = &trap->action;
	const struct mount_step *step = NULL;
	const struct entry *lower;
	struct move *move;

	if (action->op != OP_RENAME || !action->is_dir || action->is_exchange)
		return false;
	lower = snapshot_find(&supervisor->overlay.snapshot, action->path);
	if (*action->path == '/'
		    ? !(step = find_scratch(supervisor, action))
		    : !lower || !S_ISDIR(lower->mode) ||
			      !dir_rename_is_needed(supervisor->overlay.upper, action->path))
		return false;
	move = xcalloc(1, sizeof(*move));
	*move = (struct move){ { .supervisor = supervisor, .trap = trap },
			       decision_copy(decision),
			       .top = step ? step->target : "" };
	move->view = file_open_beneath(step ? supervisor->jail.fds[JAIL_ROOT] : supervisor->view,
				       step ? step->target + 1 : "", O_PATH | O_DIRECTORY, 0);
	move->from = path_beneath(action->path, move->top);
	move->to = path_beneath(action->to, move->top);
	workers_run(supervisor->workers, list, on_listed, move);
	return true;
}
