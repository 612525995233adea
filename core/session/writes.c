#include "core/session/writes.h"

#include "core/session/checkpointer.h"
#include "core/session/gate.h"
#include "core/session/moves.h"
#include "core/workspace/dir_rename.h"
#include "core/workspace/tree.h"

#define COPY_AT_ONCE_MAX (1 << 20)
#define CHANGE_PATHS_MAX 32

struct write {
	struct request request;
	struct decision decision;
	struct sighting sightings[2];
	size_t count;
	int session_dir, result;
	int64_t seq;
	struct error error;
};

static void copy_bases(void *context)
{
	struct write *write = context;

	for (size_t i = 0; i < write->count && write->result == 0; i++)
		write->result =
			sighting_copy(&write->sightings[i], write->session_dir, &write->error);
}

static void finish(void *context)
{
	struct write *write = context;

	if (write->seq > 0)
		trap_allow(write->request.trap, write->seq);
	decision_free(&write->decision);
	trap_free(write->request.trap);
	free(write);
}

/* The file that the call would have the overlay copy up, or NULL. */
static const char *copied_up(const struct action *action)
{
	const char *path = action->is_hard_link ? action->to : action->path;

	return *path != '/' && (action->is_hard_link || action->op == OP_MODIFY ||
				action->op == OP_CHMOD || action->op == OP_RENAME)
		       ? path
		       : NULL;
}

/* If this fails, the call fails by itself. */
static void take_over_file(void *context)
{
	const struct write *write = context;

	relocate_adopt(write->request.supervisor->view, copied_up(&write->request.trap->action));
}

static void conclude(void *context)
{
	struct write *write = context;
	struct supervisor *supervisor = write->request.supervisor;
	struct trap *trap = write->request.trap;
	struct decision decision = write->decision;
	const char *path = copied_up(&trap->action);
	const struct base_history *history;

	for (size_t i = 0; i < write->count; i++) {
		if (write->result == 0)
			write->result = overlay_record(&supervisor->overlay, &write->sightings[i],
						       &write->error);
		free(write->sightings[i].path);
	}
	if (write->result < 0) {
		error_wrap(&write->error, "what it replaces could not be saved");
		decision =
			(struct decision){ .why = write->error.message, .prompt = decision.prompt };
	}
	history = trap->action.op == OP_DELETE
			  ? bases_get(&supervisor->overlay.bases, trap->action.path)
			  : NULL;
	trap->action.is_original = history && *history->now.state.digest.hex;
	write->seq = request_record(&write->request, &decision);
	if (write->seq > 0 && trap->action.op != OP_READ)
		checkpointer_write_starts(supervisor->checkpointer, trap);
	if (write->seq < 0 || !path || !relocate_is_foreign(supervisor->view, path)) {
		finish(write);
		return;
	}
	if (!supervisor->told_of_copies)
		supervisor_notice(supervisor,
				  "%s has another owner or group, so the jail works on a copy of "
				  "it, and of any others",
				  path);
	supervisor->told_of_copies = true;
	workers_run(supervisor->workers, take_over_file, finish, write);
}

/* Returns how many bytes have to be copied. */
static off_t sight(struct write *write, const char *path, bool is_new)
{
	struct supervisor *supervisor = write->request.supervisor;
	struct sighting *sighting = &write->sightings[write->count];
	int found;

	if (!path || *path == '/' || write->result < 0)
		return 0;
	found = (is_new ? overlay_sight_new : overlay_sight)(&supervisor->overlay, sighting,
							     supervisor->view, path, &write->error);
	write->result = MIN(found, 0);
	write->count += found > 0;
	return found > 0 && sighting->wants_content ? sighting->base.state.size : 0;
}

static void settle(struct request *request, const struct decision *decision)
{
	struct write *write = (struct write *)request;
	const struct action *action = &request->trap->action;
	off_t bytes = 0;

	if (decision->verdict == VERDICT_ALLOW && moves_is_needed(request->supervisor, action)) {
		moves_start(request->supervisor, request->trap, decision);
		free(write);
		return;
	}
	write->decision = decision_copy(decision);
	if (decision->verdict == VERDICT_ALLOW && !action->is_dir && action->op != OP_READ) {
		bytes = sight(write, action->path, action->op == OP_CREATE);
		bytes += sight(write, rule_other_path(action), false);
	}
	if (bytes > COPY_AT_ONCE_MAX) {
		workers_run(request->supervisor->workers, copy_bases, conclude, write);
	} else {
		copy_bases(write);
		conclude(write);
	}
}

void writes_submit(struct supervisor *supervisor, struct trap *trap)
{
	const struct table *hidden = &supervisor->overlay.hidden;
	const char *other = rule_other_path(&trap->action);
	struct write *write = xcalloc(1, sizeof(*write));

	write->request = (struct request){ NULL, supervisor, trap, request_is_waiting, settle };
	write->session_dir = supervisor->session->dir;
	if (hidden_covers(hidden, trap->action.path) || (other && hidden_covers(hidden, other)))
		settle(&write->request,
		       &(struct decision){ .why = "the user has a file there, which files.hide "
						  "keeps from the jail" });
	else
		gate_submit(supervisor->gate, &write->request);
}

/* A file that changed without a trap of its own, as when its folder was renamed. */
static void adopt(struct supervisor *supervisor, const char *path)
{
	struct action action = { .type = ACTION_WRITE, .path = (char *)path };
	struct sighting sighting;
	struct file_state now;
	struct error err;
	json_t *fields;

	if (file_state_look(&now, supervisor->overlay.upper, path, &err) < 0 ||
	    !file_state_has_content(&now) ||
	    overlay_sight(&supervisor->overlay, &sighting, supervisor->view, path, &err) <= 0)
		return;
	/*
	 * Without a base, review treats the file with more suspicion, so a failure loses nothing.
	 */
	if (sighting_copy(&sighting, supervisor->session->dir, &err) == 0)
		overlay_record(&supervisor->overlay, &sighting, &err);
	free(sighting.path);
	action.op = sighting.base.state.kind == KIND_ABSENT ? OP_CREATE : OP_MODIFY;
	fields = supervisor_action_fields(
		&action, &(struct decision){ .verdict = VERDICT_ALLOW, .by = BY_DEFAULT });
	field_set_flag(fields, "observed", true);
	supervisor_record(supervisor, "write", fields);
}

void writes_observe(void *context, const struct strlist *paths)
{
	struct supervisor *supervisor = context;
	scoped_strlist shown = { 0 };
	json_t *fields;
	size_t count = 0;

	for (size_t i = 0; i < paths->count; i++) {
		const char *path = paths->items[i];

		if (tree_is_reserved(path))
			continue;
		if (!bases_get(&supervisor->overlay.bases, path))
			adopt(supervisor, path);
		checkpointer_observed(supervisor->checkpointer, path);
		if (count++ < CHANGE_PATHS_MAX)
			strlist_add(&shown, path);
	}
	if (!count)
		return;
	fields = json_pack("{sI}", "count", (json_int_t)count);
	field_set_list(fields, "paths", &shown);
	supervisor_record(supervisor, "change", fields);
}
