/* The state of the host's repositories at the last sync, and why a session is behind. */
#ifndef CORE_WORKSPACE_SYNC_STATE_H
#define CORE_WORKSPACE_SYNC_STATE_H

#include "core/store/parts.h"
#include "core/workspace/host_scan.h"
#include "core/workspace/jail_edit.h"
#include "core/workspace/sync_lock.h"

#define SYNC_STATUS_RECORD "sync.json"
#define FOLLOWED_RECORD "followed.json"

struct followed_repo {
	char *path, *git_dir, *git_common_dir; /* In the jail's workspace. */
	char *first_head;	   /* The host's HEAD when the repository entered the session. */
	struct repo_state state;   /* The host's state at the last sync. */
	struct strlist own_refs;   /* Refs that the jail created, which a sync never deletes. */
	struct strlist superseded; /* The tips of the jail's commits before a sync rebased them. */
	struct strlist
		rebases; /* "TIP ONTO" for each of those, with the host's HEAD at the time. */
};

struct sync_state {
	struct followed_repo *repos;
	size_t count;
};

/* clang-format off */
#define SYNC_STATUS_FIELDS(F) \
	F(TEXT, reason, .key = "behind", .optional = true) /* Why the session is behind, or NULL. */ \
	F(FLAG, is_rewound, .key = "rewound") /* Saves are not followed until an explicit sync. */ \
	F(TEXTS, conflicts) /* Each is "PATH: reason", not escaped. */
/* clang-format on */
SCHEMA_STRUCT(sync_status, SYNC_STATUS_FIELDS);

int sync_state_load(struct sync_state *, const struct session *, struct error *);
int sync_state_save(const struct sync_state *, const struct session *, struct error *);
/* Stores the state as a blob, so that a rewind can restore it. */
int sync_state_store(const struct sync_state *, const struct session *, struct digest *,
		     struct error *);
struct followed_repo *sync_state_find(const struct sync_state *, const char *path); /* Or NULL. */
/* Records a repository's state from a host scan. */
void sync_state_update(struct sync_state *, const struct host_scan_repo *);
void sync_state_remove(struct sync_state *, size_t index);
void sync_state_free(struct sync_state *);
/* Restores a stored state, and marks the session as behind. */
int sync_state_rewind(const struct jail_fs *, const struct digest *, struct error *);

/*
 * The host has taken a commit back. The jail's commits that were rebased onto it may have lost
 * changes to it, so they count as its work again. Adds their old tips to the list.
 */
int sync_state_restore_rebased(const struct session *, const char *commit, struct strlist *tips,
			       struct error *);

void sync_status_load(struct sync_status *, const struct session *); /* Of one directory. */
/* Combines the status of the workspace and the parts, with the paths that users see. */
void sync_status_load_all(struct sync_status *, const struct session *);
void sync_status_add(struct sync_status *all, const struct sync_status *,
		     const struct session *directory);
/* Saves the status. Appends a `sync` event if it changed, or if `done` has files or a commit. */
int sync_status_record(const struct sync_status *, const struct jail_fs *, struct sync_event done,
		       struct error *);
void sync_status_free(struct sync_status *);

#define scoped_sync_state scoped(sync_state_free) struct sync_state
#define scoped_sync_status scoped(sync_status_free) struct sync_status

#endif
