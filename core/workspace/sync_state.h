/* How far a session has followed the host's repositories, and why it follows them no further. */
#ifndef CORE_WORKSPACE_SYNC_STATE_H
#define CORE_WORKSPACE_SYNC_STATE_H

#include "core/workspace/rewriter.h"
#include "core/workspace/host_scan.h"

#define FOLLOWED_RECORD "followed.json"

struct followed_repo {
	char *path, *git_dir, *git_common_dir; /* In the jail's workspace. */
	char *first_head;	   /* The host's, when the session got the repository. */
	struct repo_state state;   /* The host's, as of the last sync. */
	struct strlist own_refs;   /* Made in the jail first, so the host does not delete them. */
	struct strlist superseded; /* The tips of the jail's commits before a sync rebased them. */
};

struct followed {
	struct followed_repo *repos;
	size_t count;
};

/* Why a session is behind. `reason` is NULL if it is not. */
struct sync_status {
	char *reason;
	bool is_rewound;	  /* Saves are not followed until the user asks for a sync. */
	struct strlist conflicts; /* "PATH: why", not escaped. */
};

int followed_load(struct followed *, const struct session *, struct error *);
int followed_save(const struct followed *, const struct session *, struct error *);
/* Keeps it among the blobs, for a rewind. */
int followed_store(const struct followed *, const struct session *, struct digest *,
		   struct error *);
struct followed_repo *followed_find(const struct followed *, const char *path); /* Or NULL. */
/* Takes a repository's state from a survey. */
struct followed_repo *followed_update(struct followed *, const struct survey_repo *);
void followed_remove(struct followed *, size_t index);
void followed_free(struct followed *);
/* Goes back to one that was stored, and marks the session as behind. */
int followed_rewind(const struct rewriter *, const struct digest *, struct error *);

/* Keeps other syncs, rewinds and exports away until the descriptor is closed. */
int followed_lock(const struct session *, struct error *);

void sync_status_load(struct sync_status *, const struct session *);
/* Saves it. If it differs from the last, or files or git were `done`, records a `sync` event. */
int sync_status_record(const struct sync_status *, const struct rewriter *, struct sync_event done,
		       struct error *);
void sync_status_free(struct sync_status *);

#define scoped_followed scoped(followed_free) struct followed
#define scoped_sync_status scoped(sync_status_free) struct sync_status

#endif
