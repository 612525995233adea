#include "core/supervisor/dir_rename_trap.h"

#include <ctype.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/param.h>

#include "core/sandbox/stage.h"
#include "core/supervisor/checkpointer.h"
#include "core/supervisor/trap_request.h"
#include "core/supervisor/writes.h"
#include "core/util/file.h"
#include "core/util/path.h"
#include "core/workspace/dir_rename.h"

/* What goes from one path to the other. An exchange has two. */
struct side {
	struct action action;  /* It borrows the trap's strings. */
	bool has_lower;	       /* Whether a directory of a lower layer shows at its path. */
	const char *from, *to; /* In the view. */
	struct strlist directories, files;
};

struct move {
	struct supervisor *supervisor;
	struct trap *trap;
	struct decision decision;
	int view;	 /* The overlay that has the directory. */
	const char *top; /* Its path, or "" for the workspace. */
	struct side sides[2];
	size_t side_count;
	int code;
	char *problem; /* To tell the process, with the code. */
};

static void submit_postponed(struct supervisor *supervisor)
{
	scoped_free struct trap **traps = supervisor->postponed;
	const size_t count = supervisor->postponed_count;

	supervisor->postponed = NULL;
	supervisor->postponed_count = 0;
	for (size_t i = 0; i < count; i++)
		writes_submit(supervisor, traps[i]);
}

static void finish(struct move *move)
{
	struct supervisor *supervisor = move->supervisor;

	decision_free(&move->decision);
	for (size_t i = 0; i < move->side_count; i++) {
		strlist_free(&move->sides[i].directories);
		strlist_free(&move->sides[i].files);
	}
	free(move->problem);
	close(move->view);
	trap_free(move->trap);
	free(move);
	if (!--supervisor->dir_renames)
		submit_postponed(supervisor);
}

static void refuse(struct move *move, struct decision decision)
{
	decision.verdict = VERDICT_DENY;
	decision.prompt = move->decision.prompt;
	trap_request_record(move->supervisor->approvals, move->trap, &decision);
	finish(move);
}

static int exchange(const struct move *move)
{
	const char *from = move->sides[0].from, *to = move->sides[0].to;
	scoped_fd int from_dir = file_open_parent(move->view, from);
	scoped_fd int to_dir = from_dir < 0 ? -1 : file_open_parent(move->view, to);

	if (to_dir < 0)
		return -1;
	for (const struct side *side = move->sides; side < move->sides + move->side_count; side++)
		if (side->has_lower && side->directories.count &&
		    dir_rename_copy_up(move->view, &side->directories, &side->files) < 0)
			return -1;
	return renameat2(from_dir, path_base(from), to_dir, path_base(to), RENAME_EXCHANGE);
}

static void rename_directory(void *context)
{
	struct move *move = context;
	const struct side *side = move->sides;
	int result = side->action.write.is_exchange ? exchange(move)
						    : dir_rename_run(move->view, &side->directories,
								     &side->files, side->to);

	move->code = result < 0 ? errno : 0;
}

static void on_renamed(void *context)
{
	struct move *move = context;

	if (move->problem)
		trap_tell(move->trap, move->problem);
	trap_return(move->trap, move->code);
	finish(move);
}

static int list_side(int view, struct side *side)
{
	struct stat status;

	if (file_stat_beneath(view, side->from, &status) < 0)
		return -1;
	if (S_ISDIR(status.st_mode) || !side->action.write.is_exchange)
		return dir_rename_list(view, side->from, &side->directories, &side->files);
	strlist_add(&side->files, side->from);
	return 0;
}

/* The rename makes new directories, so a process in an old one would be left in a deleted one. */
static char *find_occupant(const struct move *move, const struct side *side)
{
	const struct supervisor *supervisor = move->supervisor;
	scoped_free char *directory =
		path_join(*move->top ? move->top : supervisor->session->workspace, side->from);
	scoped_fd int proc =
		file_open_beneath(supervisor->sandbox->root, "proc", O_RDONLY | O_DIRECTORY, 0);
	scoped_strlist names = { 0 };

	file_list(proc, "", &names);
	for (size_t i = 0; i < names.count; i++) {
		scoped_free char *link = path_join(names.items[i], "cwd");
		scoped_free char *cwd =
			isdigit((unsigned char)*link) ? file_read_link(proc, link) : NULL;

		if (cwd && path_beneath(cwd, directory))
			return xasprintf(
				"cannot rename %s while process %s has its working directory in "
				"%s; leave that directory or stop the process, and try again",
				side->action.write.path, names.items[i], cwd);
	}
	return NULL;
}

static void list(void *context)
{
	struct move *move = context;

	for (size_t i = 0; i < move->side_count && !move->code; i++)
		move->code = list_side(move->view, &move->sides[i]) < 0 ? errno : 0;
	for (size_t i = 0; i < move->side_count && !move->code; i++)
		if (move->sides[i].has_lower &&
		    (move->problem = find_occupant(move, &move->sides[i])))
			move->code = EBUSY;
}

/* The strictest rule about a file inside, other than the one that the directory has passed. */
static struct decision judge_contents(const struct move *move, const struct side *side,
				      struct decision worst)
{
	struct action action = side->action;
	const struct policy *policy = &move->supervisor->policy;
	const struct decision own = policy_decide(policy, &move->trap->action);

	action.write.is_dir = false;
	for (size_t i = 0; i < side->files.count && worst.verdict != VERDICT_DENY; i++) {
		const struct action *whole = &side->action;
		scoped_free char *from = path_join(move->top, side->files.items[i]);
		scoped_free char *to =
			path_join(whole->write.to, path_beneath(from, whole->write.path));
		struct decision decision;

		action.write.path = from;
		action.write.to = to;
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
	struct decision worst = { .verdict = VERDICT_ALLOW };

	for (size_t i = 0; i < move->side_count; i++)
		worst = judge_contents(move, &move->sides[i], worst);
	if (worst.verdict == VERDICT_DENY) {
		refuse(move, worst);
		return;
	}
	move->code = worst.verdict == VERDICT_ASK && !move->problem ? EXDEV : move->code;
	if (move->code) {
		on_renamed(move);
	} else if (trap_request_record(move->supervisor->approvals, move->trap, &move->decision) >
		   0) {
		for (size_t i = 0; i < move->side_count && !*move->top; i++)
			checkpointer_directory_moves(move->supervisor->checkpointer, move->trap,
						     &move->sides[i].action, &move->sides[i].files);
		workers_run(move->supervisor->workers, rename_directory, on_renamed, move);
	} else {
		finish(move);
	}
}

/* A cache under mounts.scratch is an overlay too. Returns its step if the rename needs our help. */
static const struct mount_step *find_scratch(const struct supervisor *supervisor,
					     const struct action *action)
{
	const struct mount_plan *plan = &supervisor->layout.plan;
	const struct mount_step *step = plan_step_at(plan, action->write.path);
	scoped_free char *lower = NULL, *layer = NULL;
	scoped_fd int upper = -1;
	const char *within;
	struct stat status;

	if (!step || step->kind != STEP_SCRATCH || plan_step_at(plan, action->write.to) != step)
		return NULL;
	within = path_beneath(action->write.path, step->target);
	lower = path_join(step->source, within);
	layer = xasprintf(STAGE_SCRATCH "/%td/" SESSION_UPPER, step - plan->steps);
	upper = file_open_beneath(supervisor->session->dir, layer, O_PATH | O_DIRECTORY, 0);
	return *within && upper >= 0 && lstat(lower, &status) == 0 && S_ISDIR(status.st_mode) &&
			       dir_rename_is_needed(upper, within)
		       ? step
		       : NULL;
}

/* Sets *step if the directory is in a scratch overlay. */
static bool has_lower(const struct supervisor *supervisor, const struct action *action,
		      const struct mount_step **step)
{
	const struct mount_step *scratch;
	const struct manifest_entry *lower;

	if (*action->write.path == '/') {
		scratch = find_scratch(supervisor, action);
		*step = scratch ? scratch : *step;
		return scratch != NULL;
	}
	lower = snapshot_find(&supervisor->overlay.snapshot, action->write.path);
	return lower && S_ISDIR(lower->mode) &&
	       dir_rename_is_needed(supervisor->overlay.upper, action->write.path);
}

bool dir_rename_take_trap(struct supervisor *supervisor, struct trap *trap,
			  const struct decision *decision)
{
	const struct action *action = &trap->action;
	const struct mount_step *step = NULL;
	struct move plan, *move;

	/* The kernel answers an exchange with the same path or one beneath before the overlay does.
	 */
	if (action->write.op != OP_RENAME ||
	    (action->write.is_exchange ? path_beneath(action->write.path, action->write.to) ||
						 path_beneath(action->write.to, action->write.path)
				       : !action->write.is_dir))
		return false;
	plan = (struct move){ .supervisor = supervisor,
			      .trap = trap,
			      .sides = { { .action = *action }, { .action = *action } },
			      .side_count = action->write.is_exchange ? 2 : 1 };
	plan.sides[1].action.write.path = action->write.to;
	plan.sides[1].action.write.to = action->write.path;
	for (size_t i = 0; i < plan.side_count; i++)
		plan.sides[i].has_lower = has_lower(supervisor, &plan.sides[i].action, &step);
	if (!plan.sides[0].has_lower && !plan.sides[1].has_lower)
		return false;
	move = xcalloc(1, sizeof(*move));
	*move = plan;
	move->decision = decision_copy(decision);
	move->top = step ? step->target : "";
	move->view = file_open_beneath(step ? supervisor->sandbox->root : supervisor->view,
				       step ? step->target + 1 : "", O_PATH | O_DIRECTORY, 0);
	move->sides[0].from = move->sides[1].to = path_beneath(action->write.path, move->top);
	move->sides[0].to = move->sides[1].from = path_beneath(action->write.to, move->top);
	supervisor->dir_renames++;
	workers_run(supervisor->workers, list, on_listed, move);
	return true;
}
