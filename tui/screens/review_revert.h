/* Takes the rejected changes out of the jail from the review screen, after a summary. */
#ifndef TUI_SCREENS_REVIEW_REVERT_H
#define TUI_SCREENS_REVIEW_REVERT_H

#include "core/review/marks.h"
#include "tui/model/model.h"

void review_offer_revert(struct model *, struct marks *);

#endif
