#include "core/supervisor/writes.h"

#include <limits.h>

#include "core/store/parts.h"
#include "core/supervisor/trap_request.h"
#include "core/util/clock.h"
#include "core/util/file.h"
#include "core/util/inotify.h"
#include "core/util/loop.h"
#include "core/util/path.h"
#include "core/util/text.h"
#include "core/workspace/hidden.h"
#include "core/workspace/tree.h"

#define CHANGE_PATHS_MAX 32
#define BATCH_MS 200
#define WATCHED_EVENTS                                                                             \
	(IN_CREATE | IN_MODIFY | IN_CLOSE_WRITE | IN_ATTRIB | IN_DELETE | IN_MOVE | IN_ONLYDIR)

struct writes {
	struct writes_spec spec;
	struct inotify_watcher watcher; /* It sees what really changes in the upper layer. */
	struct event *ready, *batch;
	struct table written;  /* The paths in the workspace that have a write event. */
	struct table observed; /* The changes that inotify saw and that are not recorded yet. */
	int64_t rewritten_at;  /* When the last sync or rewind ended. */
	size_t renames_running;
	struct trap **postponed; /* The writes that wait for those directory renames. */
	size_t postponed_count;
	bool is_closing;
};

/* Returns whether the path is a file of the host's workspace that git does not ignore. */
static bool is_original(const struct writes *writes, const char *path)
{
	struct overlay *overlay = overlay_locate(writes->spec.overlays, path, &path);
	const struct base base = overlay_base(overlay, path);

	return file_state_has_content(&base.state) && !tree_is_reserved(path) &&
	       !ignore_matches(&overlay->ignore, path, false);
}

static bool is_hidden(const struct writes *writes, const char *path)
{
	const struct overlay *overlay = overlay_locate(writes->spec.overlays, path, &path);

	return hidden_covers(&overlay->hidden, path);
}

static bool is_reserved(const struct writes *writes, const char *path)
{
	overlay_locate(writes->spec.overlays, path, &path);
	return tree_is_reserved(path);
}

static void note_written(struct writes *writes, const char *path)
{
	if (path && *path != '/' && !is_reserved(writes, path))
		table_put(&writes->written, path, NULL);
}

static void on_rename_done(void *context)
{
	struct writes *writes = context;
	struct trap **traps = writes->postponed;
	const size_t count = writes->postponed_count;

	if (--writes->renames_running)
		return;
	writes->postponed = NULL;
	writes->postponed_count = 0;
	for (size_t i = 0; i < count; i++)
		writes_submit(writes, traps[i]);
	free(traps);
}

static void on_decision(void *context, const struct decision *decision)
{
	struct trap *trap = context;
	struct writes *writes = trap->handler;
	struct action *action = &trap->action;
	int64_t seq;

	if (decision->verdict == VERDICT_ALLOW &&
	    dir_rename_take_trap(writes->spec.renamer, trap, decision, on_rename_done)) {
		writes->renames_running++;
		return;
	}
	action->write.is_original =
		action->write.op == OP_DELETE && is_original(writes, action->write.path);
	seq = trap_request_record(writes->spec.approvals, trap, decision);
	if (seq > 0 && action->write.op != OP_READ) {
		checkpointer_write_starts(writes->spec.checkpointer, trap);
		note_written(writes, action->write.is_dir ? NULL : action->write.path);
		note_written(writes, action->write.is_dir ? NULL : rule_other_path(action));
	}
	if (seq > 0)
		trap_allow(trap, seq);
	trap_free(trap);
}

void writes_submit(struct writes *writes, struct trap *trap)
{
	const char *other = rule_other_path(&trap->action);

	/* A directory rename links each file and then removes the old name, so a file that was
	 * replaced in between would be lost. */
	if (writes->renames_running && trap->action.write.op != OP_READ) {
		*array_push(writes->postponed, writes->postponed_count) = trap;
		return;
	}
	trap->handler = writes;
	if (is_hidden(writes, trap->action.write.path) || (other && is_hidden(writes, other)))
		on_decision(trap, &(struct decision){ .why = "the user has a file there, which "
							     "files.hide hides from the jail" });
	else
		trap_request_submit(writes->spec.approvals, trap, on_decision);
}

/* Records a file that changed without a trap of its own, as when its directory was renamed. */
static void record_untrapped(struct writes *writes, const char *path)
{
	const char *inner;
	const struct overlay *overlay = overlay_locate(writes->spec.overlays, path, &inner);
	const struct base base = overlay_base(overlay, inner);
	struct action action = { .type = ACTION_WRITE,
				 .write.path = path,
				 .write.part = overlay->session->prefix };
	struct journal_event event;

	action.write.op = file_state_has_content(&base.state) ? OP_MODIFY : OP_CREATE;
	event = journal_event_of_action(
		&action, &(struct decision){ .verdict = VERDICT_ALLOW, .by = BY_DEFAULT });
	event.write.observed = true;
	recorder_add(writes->spec.recorder, &event);
	note_written(writes, path);
}

/* Returns whether the jail changed the path. A sync or a rewind records its own writes. */
static bool observe(struct writes *writes, const char *path)
{
	const char *inner;
	const struct overlay *overlay = overlay_locate(writes->spec.overlays, path, &inner);
	struct file_state now;
	struct error unused;

	if (!table_has(&writes->written, path) && !tree_is_reserved(inner)) {
		if (file_state_stat(&now, overlay->upper, inner, &unused) < 0 ||
		    (now.kind && now.ctime <= writes->rewritten_at))
			return false;
		if (file_state_has_content(&now) && !hidden_covers(&overlay->hidden, inner))
			record_untrapped(writes, path);
	}
	checkpointer_observed(writes->spec.checkpointer, path);
	return !tree_is_reserved(inner);
}

/* During a sync or a rewind, the changes wait until it has ended. */
static void record_changes(struct writes *writes)
{
	scoped_strlist all = { 0 }, shown = { 0 };
	size_t count = 0;

	if (!writes->is_closing &&
	    session_is_locked_elsewhere(writes->spec.overlays->session, SESSION_CHECKPOINTS))
		return;
	table_foreach(entry, &writes->observed)
		strlist_add(&all, entry->key);
	table_free(&writes->observed, NULL);
	strlist_sort(&all);
	for (size_t i = 0; i < all.count; i++)
		if (observe(writes, all.items[i]) && count++ < CHANGE_PATHS_MAX)
			strlist_add(&shown, all.items[i]);
	if (count)
		recorder_add(writes->spec.recorder,
			     EVENT_OF(EVENT_CHANGE, .change = { (int64_t)count, shown }));
}

/*
 * Watches a directory and those beneath it. Files that are already there count as changed.
 * Directories beyond the limit on watches are covered only by traps and by the review.
 */
static void watch_tree(struct writes *writes, const char *top)
{
	scoped_strlist queue = { 0 };

	strlist_add(&queue, top);
	for (size_t next = 0;
	     next < queue.count && writes->watcher.paths.count < INOTIFY_WATCHER_WATCHES_MAX;
	     next++) {
		const char *directory = queue.items[next];
		const char *inner;
		const struct overlay *overlay =
			overlay_locate(writes->spec.overlays, directory, &inner);
		scoped_fd int dir =
			file_open_beneath(overlay->upper, inner, O_PATH | O_DIRECTORY, 0);
		scoped_strlist names = { 0 };

		if (strlen(directory) > PATH_MAX ||
		    inotify_watcher_add(&writes->watcher, dir, directory, WATCHED_EVENTS) < 0)
			continue;
		file_list(dir, "", &names);
		for (size_t i = 0; i < names.count; i++) {
			scoped_free char *path = path_join(directory, names.items[i]);
			struct stat status;

			if (fstatat(dir, names.items[i], &status, AT_SYMLINK_NOFOLLOW) == 0 &&
			    S_ISDIR(status.st_mode))
				strlist_add(&queue, path);
			else
				table_put(&writes->observed, path, NULL);
		}
	}
}

static void watch_all(struct writes *writes)
{
	session_foreach_directory(each, writes->spec.overlays->session)
		watch_tree(writes, each->prefix ?: "");
}

static void on_inotify_event(void *context, const char *path, uint32_t mask)
{
	struct writes *writes = context;

	if (!path)
		watch_all(writes);
	else if (!(mask & IN_ISDIR))
		table_put(&writes->observed, path, NULL);
	else if (mask & (IN_CREATE | IN_MOVED_TO))
		watch_tree(writes, path);
}

static void on_batch(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct writes *writes = context;

	inotify_watcher_read(&writes->watcher, INOTIFY_WATCHER_QUEUE_BYTES, on_inotify_event,
			     writes);
	if (writes->observed.count)
		record_changes(writes);
	event_add(writes->ready, NULL);
}

/* The kernel merges repeated events while they wait, so a busy writer does not keep us busy. */
static void on_ready(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct writes *writes = context;

	event_del(writes->ready);
	loop_soon(writes->batch, BATCH_MS);
}

int writes_reload(struct writes *writes, const struct journal_event *event, struct error *err)
{
	if (event && (event->type == EVENT_SYNC || event->type == EVENT_CHECKPOINT))
		writes->rewritten_at = clock_now();
	session_foreach_directory(each, writes->spec.overlays->session)
		if (overlay_reload(&writes->spec.overlays[each->index], err) < 0)
			return -1;
	record_changes(writes);
	return 0;
}

int writes_open(struct writes **out, struct writes_spec spec, struct error *err)
{
	struct writes *writes = *out = xcalloc(1, sizeof(*writes));

	writes->spec = spec;
	if (inotify_watcher_open(&writes->watcher) < 0 ||
	    inotify_watcher_add(&writes->watcher, spec.overlays->upper, "", WATCHED_EVENTS) < 0) {
		error_errno(err, "watch the workspace with inotify");
		return error_hint(
			err, "close other watchers, or raise the limits in /proc/sys/fs/inotify");
	}
	writes->ready = loop_on_readable(spec.loop, writes->watcher.fd, on_ready, writes);
	writes->batch = evtimer_new(spec.loop, on_batch, writes);
	watch_all(writes);
	table_free(&writes->observed, NULL);
	return 0;
}

void writes_close(struct writes *writes)
{
	writes->is_closing = true;
	on_batch(-1, 0, writes);
	event_del(writes->ready);
	event_del(writes->batch);
}
