/* Brings what the user accepted of a change together with what the workspace holds now. */
#ifndef CORE_REVIEW_MERGE_H
#define CORE_REVIEW_MERGE_H

#include "core/review/change.h"

/* One version of the file, whose bytes are in memory if it is text. */
struct content {
	struct file_state state;
	struct buffer bytes;
	bool in_memory;
};

struct merge {
	bool renames;
	struct content wanted; /* The base with the accepted hunks: the next base. */
	struct content host;   /* At the change's old path. */
	struct content result;
	const char *conflict; /* Why there is no result. For text, result then has markers. */
};

/* Takes an open change, and its marks unless `everything`. Always free the merge. */
int merge_change(struct merge *, const struct change *, const struct overlay *, bool everything,
		 enum favour, struct error *);
int merge_would_succeed(const struct change *, const struct overlay *,
			struct error *); /* 1 or 0. */
void merge_free(struct merge *);

#define scoped_merge scoped(merge_free) struct merge

#endif
