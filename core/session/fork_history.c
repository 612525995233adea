#include "core/session/fork_history.h"

#include <stdio.h>

#include "core/review/looks.h"
#include "core/review/marks.h"
#include "core/session/derive.h"
#include "core/setup/setup_cache.h"
#include "core/store/blob.h"
#include "core/store/mcp_logs.h"
#include "core/store/parts.h"
#include "core/util/clock.h"
#include "core/util/file.h"
#include "core/util/path.h"
#include "core/workspace/mount.h"
#include "core/workspace/rewind.h"
#include "core/workspace/shared_version.h"
#include "core/workspace/sync_state.h"

#define SHARED_INDEX_MIN (256 << 10)
#define EARLIER "earlier" /* It has the blobs of a rewind, until the needed ones are taken. */

/* The texts come from the origin's journal or are our own, so they need no redaction. */
static int64_t append(const struct session *fork, const struct journal_event *event,
		      struct error *err)
{
	struct journal *journal = NULL;
	struct error later;
	int64_t seq = journal_open(&journal, session_whole(fork)->dir, err) < 0
			      ? -1
			      : journal_append(journal, event, err);

	return journal_close(journal, seq < 0 ? &later : err) < 0 ? -1 : seq;
}

static int record(const struct session *fork, const struct journal_event *event, struct error *err)
{
	return event && append(fork, event, err) < 0 ? -1 : 0;
}

static int record_nothing(const struct session *fork UNUSED,
			  const struct journal_event *event UNUSED, struct error *err UNUSED)
{
	return 0;
}

int fork_history_copy(const struct fork_history *self, struct error *err)
{
	static const char *const names[] = { SETUP_RECORD,	 SESSION_INPUTS,
					     SYNC_STATUS_RECORD, BASES_LOG,
					     MARKS_FILE,	 LOOKS_DIRECTORY,
					     SESSION_DECOY_SEED, SESSION_TIGHTENED,
					     MCP_OFFERS_LOG,	 MCP_QUOTAS_LOG };

	session_foreach_directory(from, self->origin) {
		const struct session *to = session_directory(self->fork, from->index);

		for (size_t i = 0; i < ARRAY_SIZE(names); i++)
			if (derive_copy_record(from, to, names[i], err) < 0)
				return -1;
		if (derive_copy_rules(from, to, err) < 0 ||
		    (self->spec->is_earlier &&
		     derive_copy_record(from, to, CHECKPOINTS_LOG, err) < 0))
			return -1;
	}
	return 0;
}

/* Copies the blobs that a record names. It has no need to know the record's format. */
static int copy_named_blobs(int from, const struct session *fork, const char *name,
			    struct error *err)
{
	scoped_buffer text = { 0 };

	if (file_read_regular(fork->dir, name, &text, JSON_FILE_MAX) < 0)
		return errno == ENOENT ? 0 : error_errno(err, "read %s", name);
	for (const char *at = buffer_text(&text); (at = strchr(at, '"')); at++) {
		struct digest digest = { 0 };
		scoped_fd int blob = -1;
		off_t size;

		if (strspn(at + 1, "0123456789abcdef") != HASH_LENGTH)
			continue;
		memcpy(digest.hex, at + 1, HASH_LENGTH);
		if (!blob_is_listed(from, &digest) || blob_is_listed(fork->dir, &digest))
			continue;
		if ((blob = blob_open(from, &digest, err)) < 0 ||
		    blob_store_fd(fork->dir, blob, &digest, &size, err) < 0)
			return -1;
	}
	return 0;
}

static int copy_needed_blobs(int from, const struct session *fork, struct error *err)
{
	scoped_strlist looks = { 0 };

	file_list(fork->dir, LOOKS_DIRECTORY, &looks);
	for (size_t i = 0; i < looks.count; i++) {
		scoped_free char *name = path_join(LOOKS_DIRECTORY, looks.items[i]);

		if (copy_named_blobs(from, fork, name, err) < 0)
			return -1;
	}
	return copy_named_blobs(from, fork, BASES_LOG, err) < 0
		       ? -1
		       : copy_named_blobs(from, fork, MARKS_FILE, err);
}

/*
 * A rewind keeps later exports as bases, so the fork would seem to revert them. With the log as it
 * was at the checkpoint, they are the user's edits instead. An earlier release did not note its
 * size, and such a checkpoint gets here only if no export followed it.
 */
static int cut_bases(const struct session *fork, const struct checkpoints *all, int64_t id,
		     struct error *err)
{
	scoped_fd int log = file_open_beneath(fork->dir, BASES_LOG, O_WRONLY, 0);
	size_t known = MIN((size_t)id, all->count);

	/* A part's log has empty lines for the checkpoints of the other directories. */
	while (fork->parent && known && all->items[known - 1].bases_size < 0)
		known--;
	if (log < 0 ||
	    (!fork->parent && all->count && all->items[MAX(known, 1) - 1].bases_size < 0))
		return 0;
	return ftruncate(log, known ? all->items[known - 1].bases_size : 0) < 0
		       ? error_errno(err, "truncate " BASES_LOG)
		       : 0;
}

/* Git's index lists every file, so saving it again would cost as much as the repository is large.
 */
static void share_blobs(const struct session *origin, const struct session *fork)
{
	struct stat index;

	if (file_stat_beneath(fork->dir, SESSION_UPPER "/.git/index", &index) == 0 &&
	    index.st_size >= SHARED_INDEX_MIN)
		blob_share_chunks(origin->dir, fork->dir);
}

/* Drops the origin's checkpoints, and the blobs that only they need. */
static int forget_checkpoints(const struct session *origin, const struct session *fork,
			      struct error *err)
{
	scoped_fd int earlier = file_make_dirs(fork->dir, EARLIER, 0700);

	if (earlier < 0 ||
	    (renameat(fork->dir, BLOB_DIRECTORY, earlier, BLOB_DIRECTORY) < 0 && errno != ENOENT))
		return error_errno(err, "move the saved copies");
	share_blobs(origin, fork);
	if (copy_needed_blobs(earlier, fork, err) < 0 ||
	    file_remove_tree(fork->dir, CHECKPOINTS_LOG, err) < 0)
		return -1;
	return file_remove_tree(fork->dir, EARLIER, err);
}

/* The conflicts and commits that held the origin back may be later than the checkpoint. */
static void forget_later_status(const struct session *fork)
{
	scoped_sync_status status = { 0 };

	sync_status_load(&status, fork);
	if (!status.is_rewound)
		unlinkat(fork->dir, SYNC_STATUS_RECORD, 0);
}

/* When the origin had the files that the fork starts with. */
struct period {
	int64_t from, until;
};

static int go_back(const struct fork_history *self, struct jail_fs *jail_fs, struct period *period,
		   struct error *err)
{
	scoped_checkpoints whole = { 0 };
	struct rewind_result result = { 0 };
	int64_t id;
	int status;

	if (checkpoints_read(&whole, self->fork, err) < 0)
		return -1;
	id = checkpoints_resolve(&whole, self->spec->checkpoint);
	period->from = id ? whole.items[id - 1].time : 0;
	if ((size_t)id < whole.count)
		period->until = whole.items[id].time;
	session_foreach_directory(from, self->origin)
		if (derive_copy_record(from, session_directory(self->fork, from->index),
				       BLOB_DIRECTORY, err) < 0)
			return -1;
	jail_fs->recorder = record_nothing;
	status = rewind_to(jail_fs, id, &result, err);
	strlist_extend(self->notices, &result.notices);
	strlist_free(&result.notices);
	if (status < 0)
		return -1;
	session_foreach_directory(each, self->fork) {
		scoped_checkpoints all = { 0 };

		if (checkpoints_read(&all, each, err) < 0 || cut_bases(each, &all, id, err) < 0 ||
		    forget_checkpoints(session_directory(self->origin, each->index), each, err) < 0)
			return -1;
		forget_later_status(each);
	}
	return 0;
}

/* Returns whether a base had to be adapted to the fork's file. */
static bool adapt_base(struct base *base, const struct overlay *overlay,
		       const struct session *origin, const char *path)
{
	scoped_free char *in_upper = path_join(SESSION_UPPER, path);
	struct file_state ours, theirs;
	struct error ignored;
	int is_lower = overlay_stat(overlay, path, &ours, &ignored);

	if (is_lower < 0 || file_state_stat(&theirs, origin->dir, in_upper, &ignored) < 0)
		return false;
	/* It was left out as a possible output, so the next sync has to bring it again. */
	if (is_lower && ignore_matches(&overlay->ignore, path, false)) {
		*base = overlay_snapshot_base(overlay, path);
		return true;
	}
	/* Only its ctime shows that a file without a saved base is as a sync wrote it. */
	if (base->source != BASE_IN_WORKSPACE || base->written != theirs.ctime ||
	    ours.mtime != theirs.mtime)
		return false;
	base->written = ours.ctime;
	return true;
}

static int adapt_bases(const struct session *origin, const struct session *fork, struct error *err)
{
	scoped_overlay overlay = OVERLAY_INIT;
	scoped_json *records = json_array();

	if (overlay_open(&overlay, fork, err) < 0)
		return -1;
	table_foreach(entry, &overlay.bases.paths) {
		struct base base = ((const struct base_history *)entry->value)->now;

		if (!text_starts(entry->key, BESIDE_PREFIX) &&
		    adapt_base(&base, &overlay, origin, entry->key))
			json_array_append_new(records, base_to_json(entry->key, &base));
	}
	return json_array_size(records) ? bases_advance(fork->dir, records, err) : 0;
}

static int record_origin(const struct fork_history *self, struct error *err)
{
	struct journal_event event = { EVENT_FORK, .fork = { self->origin->id, self->origin->name,
							     .events = self->timeline->seq } };

	event.fork.checkpoint = (struct nullable){ self->spec->is_earlier, self->spec->checkpoint };
	return record(self->fork, &event, err);
}

/* Takes a checkpoint of one directory. The screens learn from the journal that it is behind. */
static int record_inherited(const struct fork_history *self, const struct jail_fs *whole,
			    const struct session *directory, const struct period *period,
			    struct error *err)
{
	const struct session *origin = session_directory(self->origin, directory->index);
	scoped_free char *label = xasprintf(LABEL_FORK "%s)", self->origin->id);
	scoped_jail_fs jail_fs = JAIL_FS_INIT;
	scoped_overlay overlay = OVERLAY_INIT;
	scoped_jail_edit edit = { 0 };
	scoped_sync_status status = { 0 };

	if (workspace_enter(&jail_fs, whole, directory, err) < 0 ||
	    overlay_open(&overlay, directory, err) < 0 ||
	    jail_edit_begin(&edit, &jail_fs, &overlay, err) < 0 ||
	    jail_edit_checkpoint(&edit, NULL, UNSAVED_ALL, label, err) < 0 ||
	    fork_points_inherit(origin, directory, period->until, err) < 0 ||
	    copy_named_blobs(origin->dir, directory, FORK_POINTS_LOG, err) < 0 ||
	    fork_points_add(origin, &overlay, &edit.checkpoints, period->from, err) < 0 ||
	    copy_named_blobs(directory->dir, origin, FORK_POINTS_LOG, err) < 0)
		return -1;
	sync_status_load(&status, directory);
	unlinkat(directory->dir, SYNC_STATUS_RECORD, 0);
	return sync_status_record(&status, &jail_fs, (struct sync_event){ 0 }, err);
}

/*
 * A note on an event stays with the origin. What was sent as feedback counts as sent, because the
 * fork has that conversation.
 */
static int record_notes(const struct fork_history *self, struct error *err)
{
	const struct timeline *timeline = self->timeline;
	struct journal_event sent = { .type = EVENT_FEEDBACK };
	struct feedback_event *feedback = &sent.feedback;
	int64_t seq = 0;

	for (size_t i = 0; i < timeline->note_count && seq >= 0; i++) {
		const struct reviewer_note *note = &timeline->notes[i];
		struct journal_event event = { EVENT_NOTE, .note = *note->about };

		if (note->event)
			continue;
		event.note.replaces = 0;
		seq = append(self->fork, &event, err);
		if (note->is_sent)
			*array_push(feedback->notes.items, feedback->notes.count) = seq;
	}
	table_foreach(entry, &timeline->sent_rejections)
		strlist_add(&feedback->rejections, entry->key);
	if (seq >= 0 && (feedback->notes.count || feedback->rejections.count))
		seq = append(self->fork, &sent, err);
	free(feedback->notes.items);
	strlist_free(&feedback->rejections);
	return seq < 0 ? -1 : 0;
}

int fork_history_begin(const struct fork_history *self, struct error *err)
{
	scoped_jail_fs jail_fs = JAIL_FS_INIT;
	struct period period = { clock_now(), INT64_MAX };
	struct checkpoint_group group = { 0 };

	if (record_origin(self, err) < 0 || workspace_mount(&jail_fs, self->fork, false, err) < 0 ||
	    (self->spec->is_earlier && go_back(self, &jail_fs, &period, err) < 0))
		return -1;
	jail_fs.recorder = record;
	jail_fs.group = &group;
	session_foreach_directory(from, self->origin) {
		const struct session *to = session_directory(self->fork, from->index);

		share_blobs(from, to);
		/* The marks belong to the whole session, and may name a part's blobs. */
		if (copy_needed_blobs(from->dir, to, err) < 0 ||
		    (to->parent && copy_needed_blobs(from->dir, to->parent, err) < 0) ||
		    adapt_bases(from, to, err) < 0 ||
		    record_inherited(self, &jail_fs, to, &period, err) < 0)
			return -1;
	}
	return record_notes(self, err);
}
