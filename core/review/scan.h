/* Finds the paths where the jail differs from their bases. */
#ifndef CORE_REVIEW_SCAN_H
#define CORE_REVIEW_SCAN_H

#include "core/review/review.h"

/* Adds the changes at and beneath `top`, unsorted, and warnings. */
int scan_changes(struct review *, const char *top, struct error *);
/* Asks git for the user's edits of these paths. A failure becomes a warning of the review. */
void scan_load_committed(struct review *, struct reverts *, const struct strlist *paths);
/*
 * If a sync has updated the change's base since the scan, switches to the new base and returns 1.
 */
int scan_refresh(struct review *, struct change *, struct error *);
/* Flags the deletions and renames that revert an edit of the user's. Call it after renames_find. */
int scan_check_removals(struct review *, struct error *);

#endif
