/* Finds the paths where the jail differs from their bases. */
#ifndef CORE_REVIEW_SCAN_H
#define CORE_REVIEW_SCAN_H

#include "core/review/review.h"

/* Adds the changes at and beneath `top`, unsorted, and warnings. */
int scan_changes(struct review *, const char *top, struct error *);
/* Holds deletions and renames that take out an edit of the user's, once renames are known. */
int scan_check_removals(struct review *, struct error *);

#endif
