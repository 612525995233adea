/* Merges the accepted hunks of a change with the workspace's current file. */
#ifndef CORE_REVIEW_MERGE_H
#define CORE_REVIEW_MERGE_H

#include "core/review/change.h"

/* A side has its text only if it is not binary. */
struct merge {
	bool renames;
	struct side wanted; /* The base with the accepted hunks: the next base. */
	struct side host;   /* The workspace's file at the change's old path. */
	struct side result;
	/* The reason for a conflict, or NULL. A text result then has markers. */
	const char *conflict;
};

/* Merges an open change: its accepted hunks, or all with `everything`. Always free the merge. */
int merge_change(struct merge *, const struct change *, const struct overlay *, bool everything,
		 enum favour, struct error *);
/* Fills in only `renames` and `wanted`, and does not read the workspace. */
void merge_find_wanted(struct merge *, const struct change *, bool everything);
int merge_would_succeed(const struct change *, const struct overlay *,
			struct error *); /* 1 or 0. */
/* Merges `host` and `wanted`, which the caller has filled in, by the rules of merge_change. */
int merge_sides(struct merge *, const struct side *base, struct error *);
void merge_free(struct merge *);

#define scoped_merge scoped(merge_free) struct merge

#endif
