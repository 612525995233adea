/*
 * Joins a deletion and an addition into a rename if the journal recorded one, or else if their
 * contents are equal or similar. A rename is ignored only if both of its paths are.
 */
#ifndef CORE_REVIEW_RENAMES_H
#define CORE_REVIEW_RENAMES_H

#include "core/review/review.h"

int renames_find(struct review *, struct error *); /* Takes sorted changes, and keeps the order. */

#endif
