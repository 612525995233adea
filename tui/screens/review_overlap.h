/* Finds the files that other sessions have also changed, without delaying the review screen. */
#ifndef TUI_SCREENS_REVIEW_OVERLAP_H
#define TUI_SCREENS_REVIEW_OVERLAP_H

#include "tui/screens/review_diff.h"

/* Start with `model` and `diff` set. */
struct overlap_watch {
	struct model *model;
	struct diff_view *diff; /* Its rows are built again when the overlaps change. */
	struct overlaps found, next;
	struct workers *worker;
	bool is_busy, is_due, is_closing;
};

void overlap_watch_refresh(struct overlap_watch *);
void overlap_watch_free(struct overlap_watch *);

#endif
