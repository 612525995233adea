/* Where the workbench's panes go. */
#ifndef TUI_PANES_PANE_LAYOUT_H
#define TUI_PANES_PANE_LAYOUT_H

#include "tui/widgets/row_writer.h"

/* In the order of their keys. */
enum place {
	PLACE_ASSISTANT,
	PLACE_COMMANDS,
	PLACE_FILES,
	PLACE_NETWORK,
	PLACE_TIMELINE,
	PLACE_SHELL,
	PLACE_ALERTS,
	PLACE_CONVERSATION,
	PLACES
};

struct layout {
	struct rect terminal;	   /* Its size, also while it is covered. */
	struct rect boxes[PLACES]; /* With their frames. Empty for those that do not show. */
	bool stacked;		   /* One list at a time, below the terminal. */
};

struct arrangement {
	enum place focus, terminal, list; /* The last two are the latest of each kind to have it. */
	bool zoomed;
};

struct layout layout_workbench(int width, int height, const struct arrangement *);
bool place_is_terminal(enum place);

#endif
