#include "core/session/gc.h"

#include "core/event/journal.h"
#include "core/pack/archive.h"
#include "core/pack/unpacked.h"
#include "core/review/apply_log.h"
#include "core/review/commit_attempt.h"
#include "core/review/marks.h"
#include "core/review/review.h"
#include "core/review/work_text.h"
#include "core/sandbox/stage.h"
#include "core/session/client.h"
#include "core/session/migrate.h"
#include "core/session/try.h"
#include "core/setup/setup_cache.h"
#include "core/store/directories.h"
#include "core/store/package_layers.h"
#include "core/store/pending_exports.h"
#include "core/store/session_locks.h"
#include "core/util/clock.h"
#include "core/util/file.h"
#include "core/util/path.h"
#include "core/workspace/setup_record.h"
#include "core/workspace/snapshot_cache.h"
#include "core/workspace/tree.h"

#define CHECKED ".checked" /* After a directory's name: the ids that collect_in can skip. */
#define NS_PER_DAY (86400 * NS_PER_SECOND)
#define PATHS_NAMED_MAX 3
#define WORK_NAMED_MAX 5
#define PATH_BYTES_MAX 60

static bool has_pending_export(const struct session *session)
{
	scoped_strlist keys = { 0 };

	pending_exports_list(&keys);
	return strlist_has(&keys, session->key);
}

/*
 * The caller holds the apply log's lock. If another directory has taken the workspace's path,
 * nothing is rolled back in it.
 */
static enum recovery recover_export(const struct session *session, struct error *err)
{
	return has_pending_export(session) && session_check_workspace(session, err) < 0
		       ? RECOVERY_FAILED
		       : commit_attempt_recover(session, client_record, err);
}

static void recover(const char *id, struct strlist *notes)
{
	scoped_session *session = NULL;
	scoped_sync_lock lock = { 0 };
	enum recovery recovery;
	struct error err = { 0 };

	if (session_open(&session, id, &err) < 0) {
		if (err.code == ENOENT)
			apply_log_forget_pending(id);
		return;
	}
	if (sync_lock_try(&lock, session, FOR_EXPORT, &err) < 0 && err.code == EAGAIN)
		return;
	recovery = !lock.count ? RECOVERY_FAILED : recover_export(session, &err);
	if (recovery == RECOVERY_FAILED)
		strlist_adopt(notes, xasprintf("an export of session %s was interrupted, and could "
					       "not be recovered: %s",
					       id, err.message));
	else if (recovery == RECOVERY_UNCOMMITTED)
		strlist_adopt(
			notes,
			xasprintf(
				"a commit of session %s was interrupted, so its files are applied "
				"but not committed; 'fumehood apply --retry' commits them",
				id));
	else if (recovery != RECOVERY_NOT_NEEDED)
		strlist_adopt(
			notes,
			xasprintf("an export of session %s was interrupted, and is now %s", id,
				  recovery == RECOVERY_FINISHED ? "finished" : "rolled back"));
}

void gc_recover(struct strlist *notes)
{
	scoped_strlist ids = { 0 };

	pending_exports_list(&ids);
	for (size_t i = 0; i < ids.count; i++)
		recover(ids.items[i], notes);
}

static int open_review(struct review **out, const struct session *session, struct error *err)
{
	return migrate_session(session, err) < 0 ? -1 : review_open(out, session, err);
}

static void list_unapplied(const struct review *review, struct strlist *changed,
			   struct strlist *ignored)
{
	array_foreach(const struct change, change, review->changes, review->count)
		if (!review_is_in_workspace(review, change))
			strlist_add(change->ignored ? ignored : changed, change->path);
}

long gc_count_changes(const struct session *session)
{
	scoped_strlist changed = { 0 }, ignored = { 0 };
	scoped_review *review = NULL;
	struct error unused;

	if (open_review(&review, session, &unused) < 0)
		return -1;
	list_unapplied(review, &changed, &ignored);
	return (long)changed.count;
}

static void add_unapplied(struct strlist *losses, const char *kind, const struct strlist *paths)
{
	struct buffer phrase = { 0 };

	if (!paths->count)
		return;
	buffer_printf(&phrase, "%zu %s file%s not applied (", paths->count, kind,
		      paths->count == 1 ? " that is" : "s that are");
	for (size_t i = 0; i < MIN(paths->count, PATHS_NAMED_MAX); i++)
		buffer_printf(&phrase, "%s%.*s%s", i ? ", " : "", PATH_BYTES_MAX, paths->items[i],
			      strlen(paths->items[i]) > PATH_BYTES_MAX ? "..." : "");
	if (paths->count > PATHS_NAMED_MAX)
		buffer_printf(&phrase, " and %zu more", paths->count - PATHS_NAMED_MAX);
	buffer_add_byte(&phrase, ')');
	strlist_adopt(losses, buffer_take(&phrase));
}

static void list_losses(const struct session *session, bool is_migrated, struct strlist *losses)
{
	scoped_strlist changed = { 0 }, ignored = { 0 };
	scoped_review *review = NULL;
	scoped_work work = { 0 };
	struct error unused;

	if (session->pack) {
		strlist_add(losses, "any notes that you added, which are not in the pack file");
		return;
	}
	if (session->is_damaged || !is_migrated || review_open(&review, session, &unused) < 0)
		strlist_add(losses, "files that could not be compared with the workspace");
	else
		list_unapplied(review, &changed, &ignored);
	if (session->is_damaged && has_pending_export(session))
		strlist_add(losses, "the files needed to roll back an interrupted export");
	add_unapplied(losses, "changed", &changed);
	add_unapplied(losses, "ignored", &ignored);
	if (review)
		work_open(&work, review);
	for (size_t i = 0; i < MIN(work.count, WORK_NAMED_MAX); i++)
		strlist_adopt(losses, work_phrase(&work.items[i]));
	if (work.count > WORK_NAMED_MAX)
		strlist_add(losses, "more work that 'fumehood changes' lists");
}

/* A phrase stays the same when a listed file is changed further, but the journal grows. */
static struct digest stamp_losses(const struct session *session, bool is_migrated,
				  struct strlist *losses)
{
	struct stat journal = { 0 };
	scoped_buffer text = { 0 };

	file_stat_beneath(session->dir, JOURNAL_FILE, &journal);
	buffer_printf(&text, "%jd", (intmax_t)journal.st_size);
	list_losses(session, is_migrated, losses);
	for (size_t i = 0; i < losses->count; i++)
		buffer_printf(&text, "\n%s", losses->items[i]);
	return hash_bytes(text.data, text.length);
}

struct digest gc_list_losses(const struct session *session, struct strlist *losses)
{
	struct error unused;

	return stamp_losses(session, migrate_session(session, &unused) == 0, losses);
}

/* It does not migrate, because that needs the locks that the caller holds. */
static int check_unchanged(const struct session *session, const char *listed, struct error *err)
{
	scoped_strlist losses = { 0 };

	if (!session_keep_from_running(session))
		return error_set(err, "session %s is running; end it with 'fumehood stop -s %s'",
				 session->id, session->id);
	if (text_equal(stamp_losses(session, setup_record_exists(session), &losses).hex, listed) ||
	    access(session->path, F_OK) < 0)
		return 0;
	return error_set(err,
			 "session %s has changed meanwhile, so it is kept; discard it again to see "
			 "what it has now",
			 session->id);
}

static int add_size(void *context, const struct tree_entry *entry, struct error *err UNUSED)
{
	*(uint64_t *)context += (uint64_t)entry->status.st_blocks * 512;
	return !stage_is_work(entry->path);
}

uint64_t gc_disk_bytes(const struct session *session)
{
	uint64_t bytes = 0;
	struct error ignored;

	tree_walk(session->dir, "", add_size, &bytes, &ignored);
	return bytes;
}

/* That session holds the lock while its hooks run, and one of them may be the caller. */
static bool is_other_committing(const struct session *session)
{
	scoped_session *other = pending_exports_find(session);
	struct error unused;

	return other && !text_equal(other->key, session->key) &&
	       pending_exports_check_written(session, &unused) == 0;
}

int gc_discard(struct session *session, const char *listed, struct error *err)
{
	scoped_sync_lock lock = { 0 };

	/* An interrupted export needs the session's blobs to be rolled back. */
	if (!session->is_damaged && !is_other_committing(session) &&
	    (sync_lock_take(&lock, session, FOR_EXPORT, err) < 0 ||
	     recover_export(session, err) == RECOVERY_FAILED))
		return -1;
	if ((listed && check_unchanged(session, listed, err) < 0) ||
	    session_remove(session, err) < 0)
		return -1;
	sync_lock_release(&lock);
	snapshot_collect();
	frozen_collect();
	setup_cache_collect();
	package_layers_collect();
	return 0;
}

/*
 * Removes a session that was never saved. If a command ran in it, it may hold work, so it stays and
 * is listed as damaged.
 */
static int collect_unfinished(int sessions, const char *id, struct error *err)
{
	scoped_free char *description = path_join(id, SESSION_DESCRIPTION);
	scoped_session *session = NULL;

	if (faccessat(sessions, description, F_OK, AT_SYMLINK_NOFOLLOW) == 0 || errno != ENOENT)
		return 0;
	if (session_await_creations(sessions) < 0)
		return error_errno(err, "lock the sessions");
	if (!session_open_damaged(&session, id) || session_is_running(session) ||
	    (!file_exists(session->dir, SESSION_FORKING) &&
	     client_launch_outcome(session, 0) != LAUNCH_NOTHING_RAN) ||
	    session_lock(session, SESSION_RUNNING, false, err) < 0)
		return 0;
	/* The session may have been saved, and have ended, since the first check. */
	if (faccessat(sessions, description, F_OK, AT_SYMLINK_NOFOLLOW) == 0)
		return 0;
	return session_remove(session, err) < 0 && err->code != ENOENT ? -1 : 0;
}

static void collect_entry(int dir, const char *path, const char *entry, struct strlist *notes)
{
	struct error err;

	if (session_finish_removal(dir, entry, &err) < 0 ||
	    (session_is_id(entry) &&
	     (try_collect(dir, entry, &err) < 0 || collect_unfinished(dir, entry, &err) < 0)))
		strlist_adopt(notes,
			      xasprintf("could not clean up %s/%s, which is safe to delete: %s",
					path, entry, err.message));
	if (session_is_id(entry) && migrate_logins(dir, entry, &err) < 0)
		strlist_adopt(notes, xasprintf("could not remove login tokens from session %s: %s",
					       entry, err.message));
}

/* Whether a session is saved in this release's format, and no process holds any of its locks. */
static bool is_at_rest(int sessions, const char *id)
{
	scoped_fd int dir = file_open_beneath(sessions, id, O_PATH | O_DIRECTORY, 0);
	scoped_fd int locks = file_open_regular(dir, "locks");
	struct flock all = { .l_type = F_WRLCK };

	return file_exists(dir, SESSION_DESCRIPTION) && file_exists(dir, SETUP_RECORD) &&
	       fcntl(locks, F_OFD_GETLK, &all) == 0 && all.l_type == F_UNLCK;
}

/* A session that was at rest, and has survived a collection, is never examined again. */
static void collect_in(const char *state, const char *name, struct strlist *notes)
{
	scoped_free char *path = path_join(state, name), *record = xasprintf("%s" CHECKED, path);
	scoped_fd int dir = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	scoped_buffer before = { 0 }, after = { 0 };
	scoped_strlist names = { 0 }, ids = { 0 };
	scoped_table checked = { 0 };

	file_read(AT_FDCWD, record, &before, JSON_FILE_MAX);
	strlist_split(&ids, before.data, "\n");
	for (size_t i = 0; i < ids.count; i++)
		table_put(&checked, ids.items[i], NULL);
	file_list(dir, "", &names);
	for (size_t i = 0; i < names.count; i++) {
		const char *entry = names.items[i];
		bool was_checked = table_has(&checked, entry);
		bool is_done = was_checked || (session_is_id(entry) && is_at_rest(dir, entry));
		size_t earlier_notes = notes->count;

		if (!was_checked)
			collect_entry(dir, path, entry, notes);
		if (is_done && notes->count == earlier_notes)
			buffer_printf(&after, "%s\n", entry);
	}
	if (!buffer_equal(&before, &after))
		file_write(AT_FDCWD, record, buffer_text(&after), 0600);
}

void gc_collect(struct strlist *notes)
{
	struct error ignored;
	scoped_free char *state = directory_state(&ignored);

	if (!state)
		return;
	collect_in(state, SESSION_ALL, notes);
	collect_in(state, SESSION_PACKS, notes);
	if (session_is_sweep_due())
		snapshot_collect();
	frozen_collect();
}

/* Returns the whole days since a file was modified, or since `otherwise` if it is missing. */
static int64_t age_in_days(int dir, const char *path, int64_t otherwise)
{
	struct stat status;
	bool exists = fstatat(dir, path, &status, AT_SYMLINK_NOFOLLOW) == 0;

	return (clock_now() - (exists ? clock_from_timespec(status.st_mtim) : otherwise)) /
	       NS_PER_DAY;
}

static bool is_due(void)
{
	struct error ignored;
	scoped_free char *state = directory_state(&ignored);
	scoped_free char *stamp = state ? path_join(state, "pruned") : NULL;

	return stamp && age_in_days(AT_FDCWD, stamp, 0) != 0 &&
	       file_write(AT_FDCWD, stamp, "\n", 0600) == 0;
}

static bool has_additions(int packs, const char *pack)
{
	scoped_fd int dir = file_open_beneath(packs, pack, O_PATH | O_DIRECTORY, 0);
	struct error unused;
	scoped_json *manifest = json_read(dir, PACK_MANIFEST, &unused);
	const json_t *journal = json_object_get(json_object_get(manifest, "members"), JOURNAL_FILE);
	struct stat status;

	return file_stat_beneath(dir, MARKS_FILE, &status) == 0 ||
	       (file_stat_beneath(dir, JOURNAL_FILE, &status) == 0 &&
		status.st_size != field_number(journal, "size"));
}

/* Removes unpacked packs that went unused for that long, and have no note, mark or export. */
static void prune_packs(int days)
{
	struct error ignored;
	scoped_fd int packs = directory_open_state(SESSION_PACKS, &ignored);
	scoped_strlist names = { 0 };

	file_list(packs, "", &names);
	for (size_t i = 0; i < names.count; i++) {
		bool is_temporary = text_starts(names.items[i], UNPACKED_TEMP_PREFIX);

		if (age_in_days(packs, names.items[i], clock_now()) >= (is_temporary ? 1 : days) &&
		    (is_temporary || !has_additions(packs, names.items[i])))
			file_remove_tree(packs, names.items[i], &ignored);
	}
}

void gc_prune(int days)
{
	scoped_session_list list = { 0 };
	struct error err;

	if (!days || !is_due() || session_list(&list, &err) < 0)
		return;
	for (size_t i = 0; i < list.count; i++) {
		scoped_session *session = NULL;
		scoped_strlist losses = { 0 };
		struct digest listed;

		if (session_open(&session, list.items[i]->id, &err) < 0 ||
		    age_in_days(session->dir, JOURNAL_FILE, session->created) < days ||
		    session_is_running(session))
			continue;
		listed = gc_list_losses(session, &losses);
		if (!losses.count)
			gc_discard(session, listed.hex, &err);
	}
	prune_packs(days);
}
