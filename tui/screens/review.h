/* The review screen: choose what to export, hunk by hunk. It follows the jail while that runs. */
#ifndef TUI_SCREENS_REVIEW_H
#define TUI_SCREENS_REVIEW_H

#include "tui/model/model.h"

void review_show(struct model *, bool has_workbench);
bool review_is_open(const struct ui_view *); /* Whether that view is it. */

#endif
