/* Reads changes that have both sides stored as blobs: those of a pack, or of an earlier moment. */
#ifndef CORE_REVIEW_SAVED_H
#define CORE_REVIEW_SAVED_H

#include "core/review/review.h"

#define SAVED_CHANGES_LOG "changes.jsonl"

/* These fill a review, unsorted, as scan_changes does. */
int saved_scan_pack(struct review *, struct error *);
int saved_scan_past(struct review *, const struct review_moment *, struct error *);

#endif
