/* Syncs one of a session's directories: the workspace, or a part. sync.h covers them all. */
#ifndef CORE_WORKSPACE_SYNC_DIRECTORY_H
#define CORE_WORKSPACE_SYNC_DIRECTORY_H

#include "core/workspace/sync_decide.h"
#include "core/workspace/sync_state.h"

struct sync_result {
	struct sync_status status;
	size_t files, replayed, dropped, lost_signatures;
	bool moved_git;
	bool needs_retry; /* A file or git was still changing. */
	/* The jail is what blocks the sync, so no host event will signal the end. */
	bool waits_for_jail;
	struct strlist notices;	    /* Messages about paths that are left out. */
	struct strlist directories; /* The host directories to watch. */
};

/*
 * The result's paths are relative to that directory. With `only_checks` no file changes, and the
 * result has a reason or conflicts only if they would stop the sync.
 */
int sync_directory(const struct jail_fs *, enum sync_mode, bool only_checks, struct sync_result *,
		   struct error *);
void sync_result_free(struct sync_result *);

#define scoped_sync_result scoped(sync_result_free) struct sync_result

#endif
