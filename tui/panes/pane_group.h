/* The panes that the workbench and replay share: where they are, and which has the keys. */
#ifndef TUI_PANES_PANE_GROUP_H
#define TUI_PANES_PANE_GROUP_H

#include "tui/panes/pane.h"
#include "tui/panes/terminal.h"
#include "tui/widgets/row_writer.h"

/* In the order of their keys. */
enum pane_id {
	PANE_ASSISTANT,
	PANE_COMMANDS,
	PANE_FILES,
	PANE_NETWORK,
	PANE_TIMELINE,
	PANE_SHELL,
	PANE_ALERTS,
	PANE_CONVERSATION,
	PANE_COUNT
};

struct pane_layout {
	struct rect terminal;	       /* Its size, also while it is covered. */
	struct rect boxes[PANE_COUNT]; /* With their frames. Empty for those that do not show. */
	bool stacked;		       /* One list at a time, below the terminal. */
};

struct arrangement {
	enum pane_id focus, terminal,
		list; /* The last two are the latest of each kind to have it. */
	bool zoomed;
};

struct pane_layout layout_workbench(int width, int height, const struct arrangement *);
bool pane_is_terminal(enum pane_id);

struct pane_group {
	struct model *model;
	struct terminal_pane assistant, shell; /* Without an assistant, nothing is drawn. */
	struct pane lists[PANE_COUNT];
	struct arrangement arrangement;
	struct pane_layout layout;
	bool is_exec; /* The command in the assistant's place came by `exec`. */
};

void pane_group_init(struct pane_group *, struct model *);
void pane_group_arrange(struct pane_group *); /* For the screen's present size. */
void pane_group_focus(struct pane_group *, enum pane_id);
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
