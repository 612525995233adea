/* Finds the paths where the jail differs from their bases. */
#ifndef CORE_REVIEW_SCAN_H
#define CORE_REVIEW_SCAN_H

#include "core/review/review.h"

/* Adds the changes at and beneath `top`, unsorted, and warnings. */
int scan_changes(struct review *, const char *top, struct error *);
/* Asks git about the paths' earlier versions. If it cannot answer, that becomes a warning. */
void scan_load_committed(struct review *, struct reverts *, const struct strlist *paths);
/* Returns 1 if a sync has moved the change's base since the scan, and takes the new one. */
int scan_refresh(struct review *, struct change *, struct error *);
/* Holds deletions and renames that take out an edit of the user's, once renames are known. */
int scan_check_removals(struct review *, struct error *);

#endif
