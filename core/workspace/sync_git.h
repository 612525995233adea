/* The part of a sync that updates one of the jail's repositories: its objects, HEAD and refs. */
#ifndef CORE_WORKSPACE_SYNC_GIT_H
#define CORE_WORKSPACE_SYNC_GIT_H

#include "core/workspace/sync_files.h"

struct repo_move {
	const struct file_plan *files;
	const struct host_scan_repo *host;
	struct followed_repo *last;
	bool may_rebase;

	struct repo jail;
	struct repo_state now; /* The current state of the jail's repository. */
	/* The jail's HEAD follows the user's. It does not on another of the host's branches. */
	bool follows_head;
	char *branch, *head; /* What the jail will have checked out. */
	struct buffer ref_updates;
	struct strlist own_refs, superseded;
	struct strlist rebased; /* The rebased tips, whose objects are still in `scratch`. */
	char *scratch;		/* From scratch_make, or NULL. */
	bool needs_rebase;
	/* A rebased commit has lost lines that remain only in a conflicted file. */
	bool lost_to_conflict;
	bool has_new_objects;
	/* The jail's index entries that get replaced, and whose content exists nowhere else. */
	struct buffer displaced;
	char *displaced_commit; /* The commit that preserves them, or NULL. */
	size_t replayed, dropped, lost_signatures;
	struct strlist conflicts; /* "PATH: why". The user's side wins in the rebased commits. */
};

/* Fetches the host's objects and plans the update. It changes no ref, index or file. */
int repo_move_plan(struct repo_move *, struct error *);
/* Follows the writing of the files. Fails, losing nothing, if the jail has committed since. */
int repo_move_run(struct repo_move *, struct error *);
void repo_move_free(struct repo_move *);

/* Copies the host's skip-worktree bits to the jail's repository. */
int sync_sparse_checkout(const struct jail_fs *, const struct host_scan_repo *, struct error *);

#endif
