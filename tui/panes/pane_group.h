/* The header and the panes that the workbench and replay share, with their layout and focus. */
#ifndef TUI_PANES_PANE_GROUP_H
#define TUI_PANES_PANE_GROUP_H

#include "tui/panes/pane.h"
#include "tui/panes/terminal.h"
#include "tui/widgets/row_writer.h"

/* These are in the order of their number keys. */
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

struct pane_group {
	struct model *model;
	struct terminal_pane assistant, shell; /* Without an assistant, nothing is drawn. */
	struct pane lists[PANE_COUNT];
	/* The last two are the most recently focused of their kind. */
	enum pane_id focus, last_terminal, last_list;
	bool zoomed;
	struct rect boxes[PANE_COUNT]; /* They include the frames. A hidden pane's is empty. */
	bool is_exec;		       /* `exec` started the command in the assistant's pane. */
	bool has_others;	       /* Other sessions are running. */
	size_t others_waiting;	       /* This many other sessions need the user. */
};

struct winsize pane_group_first_size(void); /* The size that a new command's terminal gets. */
void pane_group_init(struct pane_group *, struct model *);
void pane_group_arrange(struct pane_group *); /* Lays the panes out for the screen's size. */
void pane_group_focus(struct pane_group *, enum pane_id);
/* These two return the focused pane if it is of their kind, and otherwise NULL. */
struct terminal_pane *pane_group_terminal(struct pane_group *);
struct pane *pane_group_list(struct pane_group *);
void pane_group_draw(struct pane_group *, struct rect);
void pane_group_draw_output(struct pane_group *);
/* Focuses a pane, zooms, scrolls back or lists links. */
void pane_group_show(struct pane_group *, enum act);
/* Returns whether a terminal or the mouse used the input. */
bool pane_group_input(struct pane_group *, const struct input *);
/* Returns false, and draws nothing, outside the scrollback. */
bool pane_group_hint_scrollback(struct pane_group *, struct row_writer *);
void pane_group_free(struct pane_group *);

#endif
