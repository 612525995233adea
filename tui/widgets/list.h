/* Tracks the cursor and the visible window of a list of rows. A zeroed struct is an empty list. */
#ifndef TUI_WIDGETS_LIST_H
#define TUI_WIDGETS_LIST_H

#include "tui/config/keymap.h"
#include "tui/terminal/input.h"

#define WHEEL_ROWS 3

struct list {
	size_t count, cursor, top;
	int height;
	bool follow;  /* The cursor stays on the last row. */
	bool scrolls; /* No cursor is shown, so moving scrolls the window. */
};

void list_fit(struct list *, size_t count, int height); /* Keeps the cursor in view. */
void list_move(struct list *, long rows);
bool list_act(struct list *, enum act);		      /* Returns false for other actions. */
bool list_wheel(struct list *, const struct input *); /* Returns false for other input. */

#endif
