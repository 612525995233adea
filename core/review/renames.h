/*
 * Joins a deleted and an added path into one change if the journal has the move, or else if their
 * contents are the same, or alike. A move that has a path that is not ignored is not ignored.
 */
#ifndef CORE_REVIEW_RENAMES_H
#define CORE_REVIEW_RENAMES_H

#include "core/review/review.h"

int renames_find(struct review *, struct error *); /* Takes sorted changes, and keeps the order. */

#endif
