#include "core/session/catch_up.h"

#include <sys/stat.h>

#include "core/event/receipts.h"
#include "core/session/view.h"
#include "core/util/clock.h"
#include "core/workspace/sync.h"
#include "core/workspace/sync_lock.h"

#define BUSY_MS 1000 /* How long to wait for the user's git to become idle. */
#define RETRY_US 20000

bool catch_up_is_wanted(const struct session *session)
{
	scoped_free char *behind = NULL;

	if (session->pack)
		return false;
	behind = sync_why_behind(session);
	return !behind;
}

void catch_up_run(const struct session *session, struct strlist *notices)
{
	scoped_view jail_fs = JAIL_FS_INIT;
	scoped_sync_result result = { 0 };
	struct error err;
	bool has_failed = view_open(&jail_fs, session, &err) < 0 ||
			  sync_run(&jail_fs, SYNC_RESUME, &result, &err) < 0;
	const char *why = has_failed ? err.message : result.status.reason;

	if (why)
		strlist_adopt(
			notices,
			xasprintf(
				"the jail has not followed the new HEAD (%s); run 'fumehood sync'",
				why));
}

struct export_search {
	const char *own_id;
	int64_t since;
	bool has_found;
};

static void check_receipt(void *context, const struct journal_event *receipt)
{
	struct export_search *search = context;
	const struct export_event *export = &receipt->export;

	search->has_found |= receipt->time > search->since && !*export->branch &&
			     (*export->pack || !text_equal(export->session, search->own_id));
}

/* The time of the last sync is the mtime of its record. */
static bool has_missed_export(const struct session *directory)
{
	struct export_search search = { .own_id = directory->id };
	struct stat status;
	struct error unused;

	if (fstatat(directory->dir, FOLLOWED_RECORD, &status, 0) < 0)
		return false;
	search.since = clock_from_timespec(status.st_mtim);
	if (receipts_last_written(directory->workspace) >= search.since)
		receipts_read(directory->workspace, check_receipt, &search, &unused);
	return search.has_found;
}

int64_t catch_up_last_export(const struct session *session)
{
	int64_t last = 0;

	session_foreach_directory(each, session) {
		int64_t written = receipts_last_written(each->workspace);

		last = MAX(last, written);
	}
	return last;
}

bool catch_up_has_missed(const struct session *session)
{
	if (session->pack)
		return false;
	session_foreach_directory(each, session)
		if (has_missed_export(each))
			return true;
	return false;
}

/* Whoever holds the lock may be hung, and reading changes must not wait for them. */
static bool is_workspace_free(const struct session *session)
{
	scoped_sync_lock lock = { 0 };
	struct error unused;

	return sync_lock_try(&lock, session, FOR_SYNC, &unused) == 0;
}

static int follow(const struct session *session, struct sync_result *result, struct error *err)
{
	int64_t until = clock_steady_ms() + BUSY_MS;
	scoped_view jail_fs = JAIL_FS_INIT;
	struct timespec started[2] = { { .tv_nsec = UTIME_OMIT } };

	for (; !is_workspace_free(session); usleep(RETRY_US))
		if (clock_steady_ms() > until)
			return error_set(err, "another apply or sync is under way");
	clock_gettime(CLOCK_REALTIME, &started[1]);
	if (view_open(&jail_fs, session, err) < 0)
		return -1;
	while (sync_run(&jail_fs, SYNC_FOLLOW, result, err) == 0) {
		if (!result->needs_retry) {
			for (size_t i = 0; !result->status.reason && i <= session->part_count; i++)
				utimensat(session_directory(session, i)->dir, FOLLOWED_RECORD,
					  started, 0);
			return 0;
		}
		if (clock_steady_ms() > until)
			return error_set(err, "git is busy");
		usleep(RETRY_US);
	}
	return -1;
}

void catch_up_with_others(const struct session *session, bool with_conflicts,
			  struct strlist *notices)
{
	scoped_sync_result result = { 0 };
	struct error err;

	if (!catch_up_has_missed(session) || session_is_running(session))
		return;
	if (follow(session, &result, &err) < 0)
		strlist_adopt(notices, xasprintf("the jail lacks what another session has applied "
						 "(%s); run 'fumehood sync'",
						 err.message));
	if (result.files)
		strlist_adopt(notices, xasprintf("synced %zu file%s, since another session has "
						 "changed the workspace",
						 result.files, plural(result.files)));
	for (size_t i = 0; with_conflicts && i < result.status.conflicts.count; i++)
		strlist_adopt(notices, xasprintf("conflict: %s", result.status.conflicts.items[i]));
}
