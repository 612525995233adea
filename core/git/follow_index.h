/* Updates the jail's index when a sync moves its HEAD, or when the user stages a change. */
#ifndef CORE_GIT_FOLLOW_INDEX_H
#define CORE_GIT_FOLLOW_INDEX_H

#include "core/git/state.h"

struct index_move {
	const struct repo *jail;
	const struct repo_state *now; /* The current state of the jail's repository. */
	const char *head;	      /* The commit that the jail's HEAD is about to point to. */
	const struct repo_state *host_before, *host;
	/* Merges what the jail has staged into `entry`. All three are "MODE ID" or "". */
	int (*merge)(void *context, const char *path, const char *base, const char *staged,
		     char entry[72], struct error *);
	int (*before_update)(void *context, struct error *); /* Called after the last merge. */
	void *context;
};

/*
 * Changes that the jail staged are kept, and merged with the new HEAD's changes to the same paths.
 */
int follow_index(const struct index_move *, struct error *);
/*
 * Copies the host's skip-worktree bits to the jail. `view` has the jail's working tree at `path`.
 */
int follow_sparse_checkout(const struct repo *jail, const struct repo *host, int view,
			   const char *path, struct error *);
/* Appends a line for `update-index -z --index-info`. `id` is any object id of the right length. */
void index_add_update(struct buffer *, const char *path, const char *entry, const char *id);

#endif
