/* Reviewers' notes: writing one, and showing them. */
#ifndef TUI_SCREENS_NOTES_H
#define TUI_SCREENS_NOTES_H

#include "tui/model.h"
#include "tui/widgets/dialog.h"

void notes_write_on_event(struct model *, int64_t seq);
void notes_write_on_hunk(struct model *, const char *path, const char *id);
/* Its event, or its file's last write. */
int64_t notes_moment(const struct timeline *, const struct reviewer_note *);
bool notes_are_on(const struct timeline *, int64_t seq);
void notes_add_to_page(struct page *, const struct timeline *, int64_t seq);
void notes_list(struct model *); /* Choosing one goes to it. */

#endif
