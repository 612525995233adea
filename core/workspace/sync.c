#include "core/workspace/sync.h"

#include "core/store/parts.h"
#include "core/workspace/mount.h"
#include "core/workspace/sync_behind.h"

static void add_result(struct sync_result *all, const struct sync_result *one,
		       const struct session *directory)
{
	sync_status_add(&all->status, &one->status, directory);
	all->files += one->files;
	all->replayed += one->replayed;
	all->dropped += one->dropped;
	all->lost_signatures += one->lost_signatures;
	all->moved_git |= one->moved_git;
	all->needs_retry |= one->needs_retry;
	all->waits_for_jail |= one->waits_for_jail;
	strlist_extend(&all->directories, &one->directories);
	part_add_notices(&all->notices, directory, &one->notices);
}

/* A directory that fails does not hold up the others. The first error is returned. */
static int sync_each(const struct jail_fs *jail_fs, enum sync_mode mode, bool only_checks,
		     struct sync_result *result, struct error *err)
{
	struct checkpoint_group group = { 0 };
	struct jail_fs grouped = *jail_fs;
	struct error later = { 0 };
	int status = 0;

	grouped.group = &group;
	sync_result_free(result);
	*result = (struct sync_result){ 0 };
	session_foreach_directory(each, jail_fs->session) {
		scoped_jail_fs one_fs = JAIL_FS_INIT;
		scoped_sync_result one = { 0 };
		struct error *why = status < 0 ? &later : err;

		if (workspace_enter(&one_fs, &grouped, each, why) < 0 ||
		    sync_directory(&one_fs, mode, only_checks, &one, why) < 0)
			status = -1;
		add_result(result, &one, each);
	}
	return status;
}

int sync_run(const struct jail_fs *jail_fs, enum sync_mode mode, struct sync_result *result,
	     struct error *err)
{
	if (mode >= SYNC_EXPLICIT && jail_fs->session->part_count) {
		if (sync_each(jail_fs, mode, true, result, err) < 0)
			return -1;
		if (result->status.reason || result->status.conflicts.count)
			return 0;
	}
	return sync_each(jail_fs, mode, false, result, err);
}

char *sync_why_behind(const struct session *session)
{
	session_foreach_directory(each, session) {
		char *reason = sync_directory_why_behind(each);

		if (reason)
			return reason;
	}
	return NULL;
}
