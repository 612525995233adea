/* Lists the jail's commits and other work, and lets the user read and export one item. */
#ifndef TUI_SCREENS_REVIEW_WORK_H
#define TUI_SCREENS_REVIEW_WORK_H

#include "tui/model/model.h"

void review_offer_work(struct model *);
void review_offer_commits(struct model *); /* Goes straight to the first item of commits. */

#endif
