/*
 * What the user has looked at, stored with the session as one look for each path. A look that is
 * missing or damaged only makes its file new again.
 */
#ifndef CORE_REVIEW_LOOKS_H
#define CORE_REVIEW_LOOKS_H

#include "core/review/marks.h"
#include "core/review/news.h"

#define LOOKS_DIRECTORY "looks"

/*
 * Start with a zeroed struct and set `review`, which may be replaced by a later one. Each path is
 * compared with its look as it was first read, whatever is saved afterwards.
 */
struct looks {
	const struct review *review;
	struct table files;
};

/* The change is known. The result is valid until the path is compared in another version. */
const struct news *looks_compare(struct looks *, const struct change *);
/* Lists the files that have withdrawals, and no change any more. They are known, and closed. */
void looks_list_withdrawn(struct looks *, struct change **out, size_t *count);

/* These note what the user has seen of a change. Lines are numbered as for marks_set. */
void looks_add_lines(struct looks *, const struct change *, size_t hunk, size_t first,
		     size_t count);
void looks_add_withdrawal(struct looks *, const struct change *, const struct withdrawal *);
void looks_add_all(struct looks *, const struct change *);
/* Adds the lines that the user has just marked. Call it before marks_save. */
void looks_add_marked(struct looks *, const struct change *, const struct marks *);
/* Merges those into the change's stored look. Does nothing if nothing was added. */
int looks_save(struct looks *, const struct change *, struct error *);

void looks_free(struct looks *); /* It can be used again, and then reads the looks again. */

#define scoped_looks scoped(looks_free) struct looks

#endif
