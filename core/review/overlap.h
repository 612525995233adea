/*
 * Finds the files that several sessions of one workspace have changed and not yet applied. Ignored
 * files do not count. Nothing here takes a lock or asks a supervisor, so any thread may call it.
 */
#ifndef CORE_REVIEW_OVERLAP_H
#define CORE_REVIEW_OVERLAP_H

#include "core/store/session.h"

/* What happens to one session's change once the other's is applied. Worse kinds come later. */
enum overlap_kind { OVERLAP_SAME, OVERLAP_MERGES, OVERLAP_CONFLICTS };

extern const char *const overlap_kind_names[]; /* "same", "merges" and "conflicts". */

struct overlap {
	char session[SESSION_ID_LENGTH + 1], other[SESSION_ID_LENGTH + 1];
	char *path;	  /* Of the change in `session`. Not escaped. */
	char *other_name; /* Its name, or else its id. */
	enum overlap_kind kind;
};

struct overlaps {
	struct overlap *items; /* Sorted by session and path, and then the worst first. */
	size_t count;
};

/*
 * Compares the sessions with these ids with all others. Each of them gets one item for
 * each of its files that overlaps, with the other session that is worst for it. A session or a file
 * that cannot be read is left out. Start with a zeroed struct.
 */
void overlaps_find(struct overlaps *, const struct strlist *ids);
/* Compares one session with all others that have one of its directories, and lists each that shares
 * a file. */
void overlaps_find_for(struct overlaps *, const char *id);

/*
 * Returns the first item of a session, or of one of its paths if `path` is set, or NULL. After
 * overlaps_find_for, `id` may be NULL.
 */
const struct overlap *overlaps_of(const struct overlaps *, const char *id, const char *path,
				  size_t *count);
void overlaps_free(struct overlaps *);

#define scoped_overlaps scoped(overlaps_free) struct overlaps

#endif
