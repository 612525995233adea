/* The review screen's keys for selecting lines, writing notes and sending feedback. */
#ifndef TUI_SCREENS_REVIEW_NOTES_H
#define TUI_SCREENS_REVIEW_NOTES_H

#include "tui/screens/review_screen.h"

/* Places the notes again if they or the review have changed, and returns whether it did. */
bool review_place_notes(struct review_screen *, const struct review *, bool is_new_review);
void review_toggle_selection(struct review_screen *);
/* Sets the marks of the selected lines, and ends the selection. The caller records and saves them.
 */
void review_mark_selection(struct review_screen *, char mark);
/* Asks for a note on the selected lines or the hunk. On a note, it edits that note. */
bool review_write_note(struct review_screen *, bool is_reason);
void review_offer_feedback(struct review_screen *);

#endif
