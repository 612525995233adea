#include "tui/panes/pane_layout.h"

#define SIDE_BY_SIDE_FROM 120
#define LISTS_WIDTH_MIN 44
#define LISTS_WIDTH_MAX 90

bool place_is_terminal(enum place place)
{
	return place == PLACE_ASSISTANT || place == PLACE_SHELL;
}

static void split_column(struct layout *layout, struct rect column)
{
	int network = MAX(column.height / 4, 4), files = MAX(column.height * 3 / 10, 4),
	    commands = column.height - files - network;

	layout->boxes[PLACE_COMMANDS] = (struct rect){ column.x, column.y, column.width, commands };
	layout->boxes[PLACE_FILES] =
		(struct rect){ column.x, column.y + commands, column.width, files };
	layout->boxes[PLACE_NETWORK] =
		(struct rect){ column.x, column.y + commands + files, column.width, network };
}

struct layout layout_workbench(int width, int height, const struct arrangement *arrangement)
{
	const struct rect all = { 0, 1, width, height - 3 };
	struct layout layout = { .terminal = all, .stacked = width < SIDE_BY_SIDE_FROM };
	struct rect lists = all;

	if (layout.stacked) {
		lists.height = MAX(all.height * 3 / 10, 4);
		layout.terminal.height -= lists.height;
		lists.y += layout.terminal.height;
	} else {
		lists.width = MIN(MAX(width * 42 / 100, LISTS_WIDTH_MIN), LISTS_WIDTH_MAX);
		lists.x = layout.terminal.width -= lists.width;
	}
	if (arrangement->zoomed) {
		layout.terminal = place_is_terminal(arrangement->focus) ? all : layout.terminal;
		layout.boxes[arrangement->focus] = all;
		return layout;
	}
	layout.boxes[arrangement->terminal] = layout.terminal;
	if (layout.stacked)
		layout.boxes[arrangement->list] = lists;
	else if (arrangement->focus >= PLACE_TIMELINE && arrangement->focus != PLACE_SHELL)
		layout.boxes[arrangement->focus] = lists;
	else
		split_column(&layout, lists);
	return layout;
}
