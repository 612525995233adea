/* The dialog that tells how to reach the jail with ssh or an editor. */
#ifndef TUI_SCREENS_REVIEW_SSH_H
#define TUI_SCREENS_REVIEW_SSH_H

#include "tui/model/model.h"

void review_offer_ssh(const struct model *);

#endif
