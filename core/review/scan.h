/* Finds the paths where the jail differs from their bases. */
#ifndef CORE_REVIEW_SCAN_H
#define CORE_REVIEW_SCAN_H

#include "core/review/review.h"

int scan_changes(struct review *, struct error *); /* Adds changes, unsorted, and warnings. */

#endif
