/* Finds the paths where the jail differs from their bases. */
#ifndef CORE_REVIEW_SCAN_H
#define CORE_REVIEW_SCAN_H

#include "core/review/review.h"

/* Adds the changes at and beneath `top`, unsorted, and warnings. */
int scan_changes(struct review *, const char *top, struct error *);

#endif
