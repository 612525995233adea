/* Brings the user's changes into the jail, by a three-way merge of base, workspace and jail. */
#ifndef CORE_WORKSPACE_SYNC_H
#define CORE_WORKSPACE_SYNC_H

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

/* Returns 0 also if the session stays behind. Always free the result. */
int sync_run(const struct jail_fs *, enum sync_mode, struct sync_result *, struct error *);
void sync_result_free(struct sync_result *);

/* Returns why a session is behind its workspace, to free, or NULL. It compares only HEAD. */
char *sync_why_behind(const struct session *);

#define scoped_sync_result scoped(sync_result_free) struct sync_result

#endif
