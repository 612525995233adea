/* The panes that the workbench and replay share: where they are, and which has the keys. */
#ifndef TUI_PANES_PANE_GROUP_H
#define TUI_PANES_PANE_GROUP_H

#include "tui/panes/pane.h"
#include "tui/panes/pane_layout.h"
#include "tui/panes/terminal.h"

struct pane_group {
	struct model *model;
	struct terminal_pane assistant, shell; /* Without an assistant, nothing is drawn. */
	struct pane panes[PLACES];
	struct arrangement arrangement;
	struct layout layout;
	bool guest; /* The command in the assistant's place came by `exec`. */
};

void pane_group_init(struct pane_group *, struct model *);
void pane_group_arrange(struct pane_group *); /* For the screen's present size. */
void pane_group_focus(struct pane_group *, enum place);
struct terminal_pane *
pane_group_terminal(struct pane_group *);	   /* The one that has the keys, or NULL. */
struct pane *pane_group_list(struct pane_group *); /* Likewise. */
void pane_group_draw(struct pane_group *, struct rect);
void pane_group_draw_output(struct pane_group *);
void pane_group_show(struct pane_group *,
		     enum act); /* Goes to a pane, zooms, scrolls back or lists links. */
/* Whether a terminal or the mouse took it. */
bool pane_group_input(struct pane_group *, const struct input *);
bool pane_group_hint_scrollback(struct pane_group *,
				struct row_writer *); /* False if the user is not in it. */
void pane_group_free(struct pane_group *);

#endif
