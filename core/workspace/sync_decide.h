/* The decisions of a sync, as pure functions. sync_directory.c gathers the facts and acts on the
 * result. */
#ifndef CORE_WORKSPACE_SYNC_DECIDE_H
#define CORE_WORKSPACE_SYNC_DECIDE_H

#include "core/git/state.h"

enum sync_mode {
	SYNC_FOLLOW, /* Automatic, while the jail runs. It never rewrites commits. */
	SYNC_RESUME, /* Also rebases the jail's commits. */
	/* Also follows a branch switch and large ignored directories, but stops at any conflict. */
	SYNC_EXPLICIT,
	SYNC_KEEP_CONFLICTS, /* Like SYNC_EXPLICIT, but leaves conflicts for the assistant. */
};

/* What has happened since the last sync. */
struct sync_facts {
	bool host_switched; /* The user has checked out another branch. */
	bool head_moved;
	bool needs_rebase; /* The jail has commits that are not based on the user's new HEAD. */
	bool has_conflicts;
};

enum sync_outcome {
	OUTCOME_FOLLOW, /* Files with conflicts are skipped, except with SYNC_KEEP_CONFLICTS. */
	OUTCOME_REBASE,
	OUTCOME_REFUSE, /* Nothing changes, but the session goes on following saves. */
	OUTCOME_BEHIND_SWITCH,
	OUTCOME_BEHIND_COMMITS,
	OUTCOME_BEHIND_CONFLICTS,
};

enum sync_outcome sync_decide(enum sync_mode, const struct sync_facts *);

enum checkout_change {
	CHECKOUT_SAME, /* The branch or the commit is the one that the session last followed. */
	CHECKOUT_SWITCH,
	CHECKOUT_NEW_BRANCH, /* It counts as a switch unless it descends from that commit. */
};

enum checkout_change sync_decide_checkout(const struct repo_state *last, const char *branch,
					  const char *head);

#endif
