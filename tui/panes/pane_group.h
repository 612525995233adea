/* The panes that the workbench and replay share: where they are, and which has the keys. */
#ifndef TUI_PANES_PANE_GROUP_H
#define TUI_PANES_PANE_GROUP_H

#include "tui/panes/pane_layout.h"
#include "tui/panes/pane.h"
#include "tui/panes/terminal.h"

struct board {
	struct model *model;
	struct terminal_pane assistant, shell; /* Without an assistant, nothing is drawn. */
	struct pane panes[PLACES];
	struct arrangement arrangement;
	struct layout layout;
	bool guest; /* The command in the assistant's place came by `exec`. */
};

void board_init(struct board *, struct model *);
void board_arrange(struct board *); /* For the screen's present size. */
void board_focus(struct board *, enum place);
struct terminal_pane *board_terminal(struct board *); /* The one that has the keys, or NULL. */
struct pane *board_list(struct board *);	      /* Likewise. */
void board_draw(struct board *, struct rect);
void board_draw_output(struct board *);
void board_show(struct board *, enum act); /* Goes to a pane, zooms, scrolls back or lists links. */
/* Whether a terminal or the mouse took it. */
bool board_input(struct board *, const struct input *);
bool board_hint_scrollback(struct board *, struct pen *); /* False if the user is not in it. */
void board_free(struct board *);

#endif
