/* Writes and shows reviewers' notes. */
#ifndef TUI_DIALOGS_NOTES_H
#define TUI_DIALOGS_NOTES_H

#include "tui/model/model.h"
#include "tui/widgets/dialog.h"

void notes_write(struct model *, struct note_event about); /* Asks the user for the text. */
/* Returns the seq of the note's event, or of the last write to its file. */
int64_t notes_moment(const struct timeline *, const struct reviewer_note *);
bool notes_are_on(const struct timeline *, int64_t seq);
void notes_add_to_page(struct page *, const struct timeline *, int64_t seq);
void notes_list(struct model *); /* Choosing a note seeks to it. */

#endif
