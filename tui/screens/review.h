/* The review screen, where the user chooses hunks to export. It updates while the jail runs. */
#ifndef TUI_SCREENS_REVIEW_H
#define TUI_SCREENS_REVIEW_H

#include "tui/model/model.h"

void review_show(struct model *, bool has_workbench);
void review_show_only_new(struct ui_view *); /* Takes a review screen that has just opened. */
bool review_is_open(const struct ui_view *);

#endif
