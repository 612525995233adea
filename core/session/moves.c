#include "core/session/moves.h"

#include <sys/param.h>

#include "core/session/checkpointer.h"
#include "core/workspace/dir_rename.h"

/* Bases are recorded on the loop, so in batches between which it serves others. */
#define BATCH_FILES 128

struct move {
	struct request request;
	struct decision decision;
	struct strlist folders, files;
	size_t next, count;
	struct sighting sightings[2 * BATCH_FILES];
	int result, code;
	struct error error;
};

bool moves_is_needed(const struct supervisor *supervisor, const struct action *action)
{
	return action->op == OP_RENAME && action->is_dir && !action->is_exchange &&
	       *action->path != '/' && relocate_is_needed(&supervisor->overlay, action->path);
}

static void finish(struct move *move)
{
	decision_free(&move->decision);
	strlist_free(&move->folders);
	strlist_free(&move->files);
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

static char *new_path(const struct move *move, const char *path)
{
	const struct action *action = &move->request.trap->action;

	return xasprintf("%s%s", action->to, path + strlen(action->path));
}

static void rename_folder(void *context)
{
	struct move *move = context;

	move->code = relocate_folder(move->request.supervisor->view, &move->folders, &move->files,
				     move->request.trap->action.to) < 0
			     ? errno
			     : 0;
}

static void on_renamed(void *context)
{
	struct move *move = context;

	trap_return(move->request.trap, move->code);
	finish(move);
}

static void copy_batch(void *context)
{
	struct move *move = context;

	for (size_t i = 0; i < move->count && move->result == 0; i++)
		move->result = sighting_copy(&move->sightings[i],
					     move->request.supervisor->session->dir, &move->error);
}

static void sight(struct move *move, const char *path)
{
	struct supervisor *supervisor = move->request.supervisor;
	int found = move->result < 0
			    ? -1
			    : overlay_sight(&supervisor->overlay, &move->sightings[move->count],
					    supervisor->view, path, &move->error);

	move->result = MIN(found, 0);
	move->count += found > 0;
}

static void next_batch(void *context)
{
	struct move *move = context;
	struct supervisor *supervisor = move->request.supervisor;
	size_t end = MIN(move->next + BATCH_FILES, move->files.count);

	for (size_t i = 0; i < move->count; i++) {
		if (move->result == 0)
			move->result = overlay_record(&supervisor->overlay, &move->sightings[i],
						      &move->error);
		free(move->sightings[i].path);
	}
	move->count = 0;
	if (move->result < 0) {
		error_wrap(&move->error, "what it moves could not be saved");
		refuse(move, (struct decision){ .why = move->error.message });
	} else if (move->next < end) {
		for (; move->next < end; move->next++) {
			scoped_free char *to = new_path(move, move->files.items[move->next]);

			sight(move, move->files.items[move->next]);
			sight(move, to);
		}
		workers_run(supervisor->workers, copy_batch, next_batch, move);
	} else if (request_record(&move->request, &move->decision) > 0) {
		checkpointer_folder_moves(supervisor->checkpointer, move->request.trap,
					  &move->files);
		workers_run(supervisor->workers, rename_folder, on_renamed, move);
	} else {
		finish(move);
	}
}

static void list(void *context)
{
	struct move *move = context;

	move->code = relocate_list(move->request.supervisor->view, move->request.trap->action.path,
				   &move->folders, &move->files) < 0
			     ? errno
			     : 0;
}

/* The strictest rule about a file inside, other than the one that the folder has passed. */
static struct decision judge_contents(const struct move *move)
{
	struct decision worst = { .verdict = VERDICT_ALLOW };
	struct action action = move->request.trap->action;
	const struct policy *policy = &move->request.supervisor->policy;
	const struct decision own = policy_decide(policy, &action);

	action.is_dir = false;
	for (size_t i = 0; i < move->files.count && worst.verdict != VERDICT_DENY; i++) {
		scoped_free char *to = new_path(move, move->files.items[i]);
		struct decision decision;

		action.path = move->files.items[i];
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
	(move->code ? on_renamed : next_batch)(move);
}

void moves_start(struct supervisor *supervisor, struct trap *trap, const struct decision *decision)
{
	struct move *move = xcalloc(1, sizeof(*move));

	move->request = (struct request){ .supervisor = supervisor, .trap = trap };
	move->decision = decision_copy(decision);
	workers_run(supervisor->workers, list, on_listed, move);
}
