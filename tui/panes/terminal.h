/* The pane that shows a command's terminal, with scrollback, search and selection. */
#ifndef TUI_PANES_TERMINAL_H
#define TUI_PANES_TERMINAL_H

#include "tui/model/attachment.h"

/* Lines count from the first ever printed, so a position stays with its text. */
struct text_position {
	int64_t line;
	int column;
};

struct terminal_pane {
	struct attachment *attachment; /* Or NULL. */
	struct rect inside;
	bool scrolling, selecting, by_mouse;
	int64_t top;
	struct text_position cursor, anchor;
	char *query;
};

void terminal_draw(struct terminal_pane *, bool focused, bool only_changes);
/* Passes input to the command, unless the user is in the scrollback. Returns whether it is used. */
bool terminal_input(struct terminal_pane *, const struct input *);
void terminal_scroll_back(struct terminal_pane *);
void terminal_act(struct terminal_pane *, enum act); /* Handles a scrollback key. */
void terminal_list_links(struct terminal_pane *);
char *terminal_last_text(const struct terminal_pane *, int history_rows); /* To free. */
void terminal_close(struct terminal_pane *);

#endif
