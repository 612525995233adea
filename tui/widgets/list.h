/* A cursor in a run of rows, and the window on them. Zero is an empty list. */
#ifndef TUI_WIDGETS_LIST_H
#define TUI_WIDGETS_LIST_H

#include "tui/config/bindings.h"
#include "tui/terminal/input.h"

#define WHEEL_ROWS 3

struct list {
	size_t count, cursor, top;
	int height;
	bool follow;  /* The cursor stays on the last row. */
	bool scrolls; /* It has no cursor of its own: moving moves the window. */
};

void list_fit(struct list *, size_t count, int height); /* Keeps the cursor in view. */
void list_move(struct list *, long rows);
bool list_act(struct list *, enum act);		      /* False if that is no move. */
bool list_wheel(struct list *, const struct input *); /* False if that is not the wheel. */

#endif
