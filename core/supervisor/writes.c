#include "core/supervisor/writes.h"

#include "core/supervisor/checkpointer.h"
#include "core/supervisor/dir_rename_trap.h"
#include "core/supervisor/trap_request.h"
#include "core/util/path.h"
#include "core/workspace/hidden.h"
#include "core/workspace/tree.h"

#define CHANGE_PATHS_MAX 32

/* A file that the workspace has, and does not ignore. */
static bool is_original(struct overlay *overlay, const char *path)
{
	const struct base base = overlay_base(overlay, path);

	return file_state_has_content(&base.state) && !tree_is_reserved(path) &&
	       !ignore_matches(&overlay->ignore, path, false);
}

static void note_written(struct supervisor *supervisor, const char *path)
{
	if (path && *path != '/' && !tree_is_reserved(path))
		table_put(&supervisor->written, path, NULL);
}

static void on_decision(void *context, struct trap *trap, const struct decision *decision)
{
	struct supervisor *supervisor = context;
	struct action *action = &trap->action;
	int64_t seq;

	if (decision->verdict == VERDICT_ALLOW && dir_rename_take_trap(supervisor, trap, decision))
		return;
	action->write.is_original = action->write.op == OP_DELETE &&
				    is_original(&supervisor->overlay, action->write.path);
	seq = trap_request_record(supervisor->approvals, trap, decision);
	if (seq > 0 && action->write.op != OP_READ) {
		checkpointer_write_starts(supervisor->checkpointer, trap);
		note_written(supervisor, action->write.is_dir ? NULL : action->write.path);
		note_written(supervisor, action->write.is_dir ? NULL : rule_other_path(action));
	}
	if (seq > 0)
		trap_allow(trap, seq);
	trap_free(trap);
}

void writes_submit(struct supervisor *supervisor, struct trap *trap)
{
	const struct table *hidden = &supervisor->overlay.hidden;
	const char *other = rule_other_path(&trap->action);

	/* A file that was replaced after it got its new name would be removed with the old one. */
	if (supervisor->dir_renames && trap->action.write.op != OP_READ) {
		*array_push(supervisor->postponed, supervisor->postponed_count) = trap;
		return;
	}
	if (hidden_covers(hidden, trap->action.write.path) ||
	    (other && hidden_covers(hidden, other)))
		on_decision(supervisor, trap,
			    &(struct decision){ .why = "the user has a file there, which "
						       "files.hide keeps from the jail" });
	else
		trap_request_submit(supervisor->approvals, trap, on_decision, supervisor);
}

/* A file that changed without a trap of its own, as when its directory was renamed. */
static void record_untrapped(struct supervisor *supervisor, const char *path)
{
	const struct base base = overlay_base(&supervisor->overlay, path);
	struct action action = { .type = ACTION_WRITE, .write.path = path };
	struct journal_event event;

	action.write.op = file_state_has_content(&base.state) ? OP_MODIFY : OP_CREATE;
	event = journal_event_of_action(
		&action, &(struct decision){ .verdict = VERDICT_ALLOW, .by = BY_DEFAULT });
	event.write.observed = true;
	recorder_add(supervisor->recorder, &event);
	note_written(supervisor, path);
}

/* Returns whether the jail changed the path. What a sync or a rewind wrote has its own events. */
static bool observe(struct supervisor *supervisor, const char *path)
{
	struct file_state now;
	struct error unused;

	if (!table_has(&supervisor->written, path) && !tree_is_reserved(path)) {
		if (file_state_stat(&now, supervisor->overlay.upper, path, &unused) < 0 ||
		    (now.kind && now.ctime <= supervisor->rewritten))
			return false;
		if (file_state_has_content(&now) &&
		    !hidden_covers(&supervisor->overlay.hidden, path))
			record_untrapped(supervisor, path);
	}
	checkpointer_observed(supervisor->checkpointer, path);
	return !tree_is_reserved(path);
}

void writes_observe(void *context, const struct strlist *paths)
{
	struct supervisor *supervisor = context;
	scoped_strlist all = { 0 }, shown = { 0 };
	size_t count = 0;

	for (size_t i = 0; i < paths->count; i++)
		table_put(&supervisor->observed, paths->items[i], NULL);
	if (supervisor->run.state != RUN_ENDED &&
	    session_is_locked_elsewhere(supervisor->session, SESSION_CHECKPOINTS))
		return;
	table_foreach(entry, &supervisor->observed)
		strlist_add(&all, entry->key);
	table_free(&supervisor->observed, NULL);
	strlist_sort(&all);
	for (size_t i = 0; i < all.count; i++)
		if (observe(supervisor, all.items[i]) && count++ < CHANGE_PATHS_MAX)
			strlist_add(&shown, all.items[i]);
	if (count)
		recorder_add(supervisor->recorder,
			     EVENT_OF(EVENT_CHANGE, .change = { (int64_t)count, shown }));
}
