/* Reviewers' files on the review screen: writing one, loading one, and showing their verdicts. */
#ifndef TUI_SCREENS_REVIEW_VERDICT_H
#define TUI_SCREENS_REVIEW_VERDICT_H

#include "tui/model/model.h"

/* On a pack, this asks for the user's verdict. Elsewhere it lists those that were loaded. */
void review_offer_verdict(struct model *);
void review_offer_load(struct model *);
/* Returns the next free row. */
int review_draw_verdicts(const struct model *, struct rect area, int row);

#endif
