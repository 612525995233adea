/* Runs a try from review, and shows its output, its prompts and its result. */
#ifndef TUI_SCREENS_REVIEW_TRY_H
#define TUI_SCREENS_REVIEW_TRY_H

#include "tui/model/model.h"
#include "tui/widgets/dialog.h"

/* Shows the latest output, and asks for a command unless one is running. */
void review_try_offer(struct model *);
/* Draws a row about the latest try, if there is one. Returns the next free row. */
int review_try_draw_state(struct model *, int row);
void review_try_update(struct model *); /* Announces a new prompt, whichever view is on top. */
void review_try_add_summary(struct model *, struct page *);
bool review_try_shows_prompt(struct ui_view *); /* It may be any view. */
void review_try_close(struct model *);		/* Stops a running try, and records it. */

#endif
