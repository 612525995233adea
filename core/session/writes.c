#include "core/session/writes.h"

#include "core/review/tree.h"
#include "core/session/checkpointer.h"
#include "core/session/gate.h"

#define COPY_AT_ONCE_MAX (1 << 20)
#define CHANGE_PATHS_MAX 32

struct write {
	struct request request;
	struct decision decision;
	struct sighting sightings[2];
	size_t count;
	int session_dir, result;
	struct error error;
};

static void copy_bases(void *context)
{
	struct write *write = context;

	for (size_t i = 0; i < write->count && write->result == 0; i++)
		write->result =
			sighting_copy(&write->sightings[i], write->session_dir, &write->error);
}

static void conclude(void *context)
{
	struct write *write = context;
	struct supervisor *supervisor = write->request.supervisor;
	struct trap *trap = write->request.trap;
	struct decision decision = write->decision;
	int64_t seq;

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
	seq = request_record(&write->request, &decision);
	if (seq > 0) {
		checkpointer_write_starts(supervisor->checkpointer, trap);
		trap_allow(trap, seq);
	}
	decision_free(&write->decision);
	trap_free(trap);
	free(write);
}

/* Returns how many bytes have to be copied. */
static off_t sight(struct write *write, const char *path)
{
	struct supervisor *supervisor = write->request.supervisor;
	struct sighting *sighting = &write->sightings[write->count];
	int found;

	if (!path || *path == '/' || write->result < 0)
		return 0;
	found = overlay_sight(&supervisor->overlay, sighting, supervisor->view, path,
			      &write->error);
	write->result = MIN(found, 0);
	write->count += found > 0;
	return found > 0 && sighting->wants_content ? sighting->base.version.size : 0;
}

static void settle(struct request *request, const struct decision *decision)
{
	struct write *write = (struct write *)request;
	const struct action *action = &request->trap->action;
	off_t bytes = 0;

	write->decision = decision_copy(decision);
	if (decision->verdict == VERDICT_ALLOW && !action->is_dir) {
		bytes = sight(write, action->path);
		bytes += sight(write, rule_other_path(action));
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
	struct write *write = xcalloc(1, sizeof(*write));

	write->request = (struct request){ NULL, supervisor, trap, request_is_waiting, settle };
	write->session_dir = supervisor->session->dir;
	gate_submit(supervisor->gate, &write->request);
}

/* A file that changed without a trap of its own, as when its folder was renamed. */
static void adopt(struct supervisor *supervisor, const char *path)
{
	struct action action = { .type = ACTION_WRITE, .path = (char *)path };
	struct sighting sighting;
	struct version now;
	struct error err;
	json_t *fields;

	if (version_look(&now, supervisor->overlay.upper, path, &err) < 0 ||
	    !version_has_content(&now) ||
	    overlay_sight(&supervisor->overlay, &sighting, supervisor->view, path, &err) <= 0)
		return;
	/* Without a base, review treats the file with more suspicion, so a failure loses nothing.
	 */
	if (sighting_copy(&sighting, supervisor->session->dir, &err) == 0)
		overlay_record(&supervisor->overlay, &sighting, &err);
	free(sighting.path);
	action.op = sighting.base.version.kind == KIND_ABSENT ? OP_CREATE : OP_MODIFY;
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
