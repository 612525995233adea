#include "core/session/recovery.h"

#include <sys/param.h>

#include "core/event/journal.h"
#include "core/event/recording.h"
#include "core/pack/verify.h"
#include "core/session/client.h"
#include "core/session/migrate.h"
#include "core/session/view.h"
#include "core/store/blob.h"
#include "core/store/parts.h"
#include "core/util/clock.h"
#include "core/util/file.h"
#include "core/util/lines.h"
#include "core/util/process.h"
#include "core/workspace/checkpoints.h"
#include "core/workspace/hidden.h"
#include "core/workspace/rewind.h"
#include "core/workspace/snapshot_cache.h"

/* A symlink to the boot id. Unlike a file's content, its target reaches the disk with its name. */
#define BOOT_LINK "boot"
#define WRITEBACK_S 300

int recovery_mark(const struct session *session, struct error *err)
{
	scoped_free char *id = process_boot_id();

	return symlinkat(id, session->dir, BOOT_LINK) == 0 || errno == EEXIST
		       ? 0
		       : error_errno(err, "mark session %s as running", session->id);
}

/* After a crash, some file systems leave NULs where data was lost. No valid line has a NUL. */
static void truncate_at_nul(int dir, const char *name)
{
	scoped_fd int fd = file_open_beneath(dir, name, O_RDWR, 0);
	char chunk[65536];
	off_t at = 0;

	for (ssize_t got; (got = read(fd, chunk, sizeof(chunk))) > 0; at += got) {
		const char *hole = memchr(chunk, '\0', (size_t)got);

		if (hole && ftruncate(fd, MAX(lines_start_before(fd, at + (hole - chunk)), 0)) == 0)
			return;
	}
}

/* Call this only after blob_drop_damaged(). */
static bool is_lost(int dir, const struct file_state *state)
{
	return file_state_has_content(state) && *state->digest.hex &&
	       !blob_is_listed(dir, &state->digest);
}

/* Lowers *last to just before the first checkpoint that has lost a blob. */
static void find_last_whole(const struct checkpoints *all, int dir, int64_t *last)
{
	array_foreach(const struct checkpoint, checkpoint, all->items, all->count)
		array_foreach(const struct saved_file, file, checkpoint->files,
			      checkpoint->count + checkpoint->git_count)
			if (checkpoint->id <= *last &&
			    (is_lost(dir, &file->before) || is_lost(dir, &file->after)))
				*last = checkpoint->id - 1;
}

/* Truncates every directory's log at the first damaged checkpoint. Returns how many remain. */
static int64_t drop_damaged_checkpoints(const struct session *session, struct error *err)
{
	int64_t last = 0;

	session_foreach_directory(each, session) {
		scoped_checkpoints all = { 0 };

		if (checkpoints_read(&all, each, err) < 0)
			return -1;
		last = each == session ? (int64_t)all.count : last;
		find_last_whole(&all, each->dir, &last);
	}
	session_foreach_directory(each, session) {
		scoped_fd int log = file_open_beneath(each->dir, CHECKPOINTS_LOG, O_RDWR, 0);
		scoped_checkpoints all = { 0 };

		if (checkpoints_read(&all, each, err) < 0)
			return -1;
		if ((int64_t)all.count > last && ftruncate(log, all.items[last].offset) < 0)
			return error_errno(err, "truncate " CHECKPOINTS_LOG);
	}
	return last;
}

/* A base whose blob is lost falls back to the workspace's file, if that has not changed since. */
static int forget_lost_bases(int dir, struct error *err)
{
	scoped(bases_free) struct bases bases = { .session_dir = dir };
	scoped_json *records = json_array();
	int result = bases_read(&bases, err);

	table_foreach(entry, &bases.paths) {
		struct base base = ((const struct base_history *)entry->value)->now;

		if (base.source != BASE_IN_BLOBS || !is_lost(dir, &base.state))
			continue;
		base.source = BASE_IN_WORKSPACE;
		json_array_append_new(records, base_to_json(entry->key, &base));
	}
	return result < 0 ? -1 : bases_advance(dir, records, err);
}

static int keep_first_bases(const struct session *session, struct error *err)
{
	scoped_checkpoints all = { 0 };
	scoped(bases_free) struct bases bases = { .session_dir = session->dir };
	scoped_json *records = json_array();

	if (checkpoints_read(&all, session, err) < 0 || bases_read(&bases, err) < 0)
		return -1;
	table_foreach(entry, &all.latest) {
		const struct saved_file *file = entry->value;

		while (file->previous)
			file = file->previous;
		if (!bases_get(&bases, file->path) && file_state_is_saved(&file->before))
			json_array_append_new(
				records,
				base_to_json(file->path, &(struct base){ .state = file->before }));
	}
	return bases_advance(session->dir, records, err);
}

/*
 * A snapshot is synced to disk with the first checkpoint. If the crash came earlier, a new snapshot
 * replaces it.
 */
static int replace_damaged_snapshot(const struct session *session, struct error *err)
{
	scoped_setup_record setup = { 0 };
	scoped_snapshot snapshot = { 0 };
	scoped_host_scan host_scan = { 0 };

	if (setup_record_load(&setup, session, err) < 0)
		return -1;
	if (snapshot_open(&snapshot, setup.snapshot, err) == 0 && snapshot_is_intact(&snapshot))
		return 0;
	return keep_first_bases(session, err) < 0
		       ? -1
		       : workspace_attach(session, &setup, &host_scan, err);
}

static int repair(struct session *session, struct buffer *message, struct error *err)
{
	static const char *const logs[] = { JOURNAL_FILE, RECORDING_FILE, BASES_LOG,
					    CHECKPOINTS_LOG, HIDDEN_LOG };
	scoped_view jail_fs = JAIL_FS_INIT;
	struct rewind_result result = { 0 };
	int64_t last;

	session_foreach_directory(each, session) {
		for (size_t i = 0; i < ARRAY_SIZE(logs); i++)
			truncate_at_nul(each->dir, logs[i]);
		blob_drop_damaged(each->dir);
		if (forget_lost_bases(each->dir, err) < 0)
			return -1;
	}
	if ((last = drop_damaged_checkpoints(session, err)) < 0 ||
	    migrate_session(session, err) < 0)
		return -1;
	session_foreach_directory(each, session)
		if (replace_damaged_snapshot(each, err) < 0)
			return -1;
	if (view_open(&jail_fs, session, err) < 0 || rewind_to(&jail_fs, last, &result, err) < 0)
		return -1;
	buffer_printf(message,
		      "the machine went down before session %s was fully written to disk, so its "
		      "files were restored to ",
		      session->id);
	if (last)
		buffer_printf(message, "its last checkpoint, number %jd", (intmax_t)last);
	else
		buffer_add_text(message, "its start, as no checkpoint was saved");
	if (result.changed)
		buffer_printf(
			message,
			"; 'fumehood rewind %jd' brings back the later files, which may be damaged",
			(intmax_t)result.undo_checkpoint);
	buffer_add_text(message, ". Checkpoints do not cover ignored files, files over 256 MiB or "
				 "the home directory, so those may be damaged");
	strlist_free(&result.notices);
	return 0;
}

static bool is_written_back(const struct session *session)
{
	struct stat status;

	return fstatat(session->dir, JOURNAL_FILE, &status, 0) == 0 &&
	       clock_now() / NS_PER_SECOND - status.st_mtime > WRITEBACK_S;
}

static bool is_intact(const struct session *session)
{
	scoped_verification found = { 0 };
	struct error ignored;

	return session->ended && verify_session(&found, session, &ignored) == 0 && !found.problem;
}

static int recover_from_reboot(struct session *session, struct strlist *notes, struct error *err)
{
	scoped_free char *marked = file_read_link(session->dir, BOOT_LINK);
	scoped_free char *now = marked ? process_boot_id() : NULL;
	scoped_buffer text = { 0 };
	bool is_same_boot = text_equal(marked, now);

	if (!marked || session_is_running(session) || (is_same_boot && !is_written_back(session)))
		return 0;
	if (!is_same_boot && !is_intact(session)) {
		if (repair(session, &text, err) < 0)
			return error_wrap(err, "recover session %s after the machine went down",
					  session->id);
		if (client_record(session,
				  EVENT_OF(EVENT_NOTICE,
					   .notice = { .power_cut = true, .message = text.data }),
				  err) < 0)
			return -1;
		strlist_adopt(notes, buffer_take(&text));
	}
	unlinkat(session->dir, BOOT_LINK, 0);
	return 0;
}

int recovery_prepare(struct session *session, bool needs_files, struct strlist *notes,
		     struct error *err)
{
	const char *outcome;

	if (recover_from_reboot(session, notes, err) < 0)
		return -1;
	if (migrate_session(session, err) < 0 || view_recover(session, &outcome, err) < 0)
		return needs_files ? -1 : 0;
	if (outcome)
		strlist_adopt(notes, xasprintf("an interrupted change to the jail's files was %s",
					       outcome));
	return 0;
}
