/* The dialogs that lead from the list of the jail's other work to the export of one item. */
#ifndef TUI_SCREENS_REVIEW_WORK_H
#define TUI_SCREENS_REVIEW_WORK_H

#include "tui/model/model.h"

void review_offer_work(struct model *);

#endif
