/* Writes the user's edits and conflict resolutions from the review screen into the jail. */
#ifndef TUI_SCREENS_REVIEW_EDIT_H
#define TUI_SCREENS_REVIEW_EDIT_H

#include "tui/model/model.h"

void review_edit(struct model *, const struct change *, size_t line); /* The change is open. */
void review_offer_resolution(struct model *, const struct change *);

#endif
