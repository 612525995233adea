/* Draws the rows of a diff view, with marks, changed words and syntax colours. */
#ifndef TUI_SCREENS_REVIEW_DIFF_DRAW_H
#define TUI_SCREENS_REVIEW_DIFF_DRAW_H

#include "tui/screens/review_diff.h"

void diff_view_draw(struct diff_view *, struct rect, bool focused, const char *query);

#endif
