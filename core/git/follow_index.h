/* Moves the jail's index along with its HEAD, and with what the user stages. */
#ifndef CORE_GIT_FOLLOW_INDEX_H
#define CORE_GIT_FOLLOW_INDEX_H

#include "core/git/state.h"

struct index_move {
	const struct repo *jail;
	const struct repo_state *now; /* The jail's. */
	const char *head;	      /* The one that it is about to have. */
	const struct repo_state *host_before, *host;
	/* Merges what the jail has staged into `entry`. All three are "MODE ID" or "". */
	int (*merge)(void *context, const char *path, const char *base, const char *staged,
		     char entry[72], struct error *);
	int (*before_update)(void *context, struct error *); /* After the last merge. */
	void *context;
};

/* What the jail has staged itself stays, merged with what the new HEAD changes there. */
int follow_index(const struct index_move *, struct error *);
/* Marks what a sparse checkout leaves out. `view` has the jail's working tree at `path`. */
int follow_sparse_checkout(const struct repo *jail, const struct repo *host, int view,
			   const char *path, struct error *);
/* Appends a line for `update-index -z --index-info`. `id` is any id of the repository. */
void index_add_update(struct buffer *, const char *path, const char *entry, const char *id);

#endif
