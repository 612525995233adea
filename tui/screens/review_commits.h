/* Lists the jail's new commits, and shows one at a time with its message, files and diff. */
#ifndef TUI_SCREENS_REVIEW_COMMITS_H
#define TUI_SCREENS_REVIEW_COMMITS_H

#include "tui/model/model.h"

/* Starts an export of the commits that were listed, which end at `tip`. */
typedef void commits_export_fn(struct model *, const char *from, const char *tip);

/* `from` names an item of other work. NULL means the first one that has commits. */
void review_commits_show(struct model *, const char *from, commits_export_fn *);
bool review_commits_is_open(const struct ui_view *);

#endif
