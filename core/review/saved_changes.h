/* Finds the changes that are not in an upper layer: those of a pack, and of an earlier moment. */
#ifndef CORE_REVIEW_SAVED_CHANGES_H
#define CORE_REVIEW_SAVED_CHANGES_H

#include "core/review/review.h"

/* Both add one directory's changes to its review, unsorted, and warnings. */
int saved_changes_of_pack(struct review *, struct error *);
int saved_changes_of_moment(struct review *, const struct review_moment *, struct error *);

/* Adds "PATH WHAT" to the review's warnings. The path is within its directory, and may be "". */
void review_warn(struct review *, const char *path, const char *what);

#endif
