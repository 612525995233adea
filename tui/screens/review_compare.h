/* The screen that compares two sessions, and takes hunks from either into the other. */
#ifndef TUI_SCREENS_REVIEW_COMPARE_H
#define TUI_SCREENS_REVIEW_COMPARE_H

#include "tui/model/model.h"

/* The model's session is side A. `fumehood review -s A --compare B` opens the same screen.
 * With `closes_review`, leaving it leaves the review too. */
void review_compare_show(struct model *, const char *other_id, bool closes_review);
void review_offer_compare(struct model *); /* Lists the workspace's other sessions. */

#endif
