/* The part of a sync that moves one of the jail's repositories: its objects, HEAD and refs. */
#ifndef CORE_WORKSPACE_SYNC_GIT_H
#define CORE_WORKSPACE_SYNC_GIT_H

#include "core/workspace/sync_files.h"

struct repo_move {
	const struct file_plan *files;
	const struct host_scan_repo *host;
	struct followed_repo *last;
	bool may_rebase;

	struct repo jail;
	struct repo_state now; /* The jail's. */
	bool is_carried;       /* HEAD goes along. It does not on another of the host's branches. */
	char *branch, *head;   /* What the jail is to have checked out. */
	struct buffer ref_updates;
	struct strlist own_refs, superseded;
	struct strlist rebased; /* New tips, whose objects wait in `scratch`. */
	char *scratch;		/* A directory in the jail's memory. */
	bool needs_rebase;
	bool lost_to_conflict; /* A rebased commit lacks lines that only a file's conflict has. */
	bool has_new_objects;
	struct buffer
		displaced; /* Index entries that give way to the user's, and are nowhere else. */
	char *displaced_commit; /* It keeps those, or is NULL. */
	size_t replayed, dropped;
	struct strlist conflicts; /* "PATH: why". The user's side wins in the rebased commits. */
};

/* Brings the host's objects in, and works out the rest. No ref, index or file changes. */
int repo_move_plan(struct repo_move *, struct error *);
/* After the files. A commit that the jail makes meanwhile makes it fail, and loses nothing. */
int repo_move_run(struct repo_move *, struct error *);
void repo_move_free(struct repo_move *);

#endif
