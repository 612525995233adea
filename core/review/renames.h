/* Joins a deleted and an added path into one change when their contents are the same, or alike. */
#ifndef CORE_REVIEW_RENAMES_H
#define CORE_REVIEW_RENAMES_H

#include "core/review/review.h"

int renames_find(struct review *, struct error *); /* Keeps the order. */

#endif
