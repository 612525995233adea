/* The one way in for the user's changes: a three-way merge of base, workspace and jail. */
#ifndef CORE_WORKSPACE_SYNC_H
#define CORE_WORKSPACE_SYNC_H

#include "core/workspace/sync_decide.h"
#include "core/workspace/sync_state.h"

struct sync_result {
	struct sync_status status;
	size_t files, replayed, dropped;
	bool moved_git;
	bool needs_retry;	    /* Something was still changing, so it has to be tried again. */
	bool waits_for_jail;	    /* What holds it up will end with no change on the host. */
	struct strlist notices;	    /* About what is left out. */
	struct strlist directories; /* As host_scan_list_watched has them. */
};

/* Returns 0 also if the session stays behind. Always free the result. */
int sync_run(const struct jail_fs *, enum sync_mode, struct sync_result *, struct error *);
void sync_result_free(struct sync_result *);

/* Why a session is behind its workspace, to free, or NULL. It looks only at HEAD. */
char *sync_why_behind(const struct session *);

#define scoped_sync_result scoped(sync_result_free) struct sync_result

#endif
