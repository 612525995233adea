/* The one table of keys. It drives dispatch, the footer, the help screen and the manual. */
#ifndef TUI_BINDINGS_H
#define TUI_BINDINGS_H

#include "core/base/document.h"
#include "tui/terminal/input.h"

#define KEYS_PER_ACT 4

enum key_group {
	GROUP_NONE,
	GROUP_PROMPT,
	GROUP_SESSION,
	GROUP_LIST,
	GROUP_SCROLL,
	GROUP_REVIEW,
	GROUP_PICKER,
	GROUP_REPLAY,
	GROUPS
};

enum act {
	ACT_NONE,
	ACT_ONCE,
	ACT_SESSION,
	ACT_ALWAYS,
	ACT_LINE,
	ACT_WIDEN,
	ACT_DENY,
	ACT_NOTE,
	ACT_DETAILS,
	ACT_NEXT_PROMPT,
	ACT_REVIEW,
	ACT_NEXT_PANE,
	ACT_PREVIOUS_PANE,
	ACT_ASSISTANT,
	ACT_COMMANDS,
	ACT_FILES,
	ACT_NETWORK,
	ACT_TIMELINE,
	ACT_SHELL,
	ACT_ALERTS,
	ACT_CONVERSATION,
	ACT_CAPABILITIES,
	ACT_ZOOM,
	ACT_SCROLL,
	ACT_LINKS,
	ACT_CHECKPOINTS,
	ACT_RULES,
	ACT_PORTS,
	ACT_PAUSE,
	ACT_STOP,
	ACT_DETACH,
	ACT_REDRAW,
	ACT_DOWN,
	ACT_UP,
	ACT_PAGE_DOWN,
	ACT_PAGE_UP,
	ACT_FIRST,
	ACT_LAST,
	ACT_OPEN,
	ACT_FOLD,
	ACT_SEARCH,
	ACT_NEXT_MATCH,
	ACT_PREVIOUS_MATCH,
	ACT_BACK,
	ACT_QUIT,
	ACT_HELP,
	ACT_SELECT,
	ACT_COPY,
	ACT_OLDER_MATCH,
	ACT_NEWER_MATCH,
	ACT_ACCEPT,
	ACT_REJECT,
	ACT_ACCEPT_FILE,
	ACT_REJECT_FILE,
	ACT_ACCEPT_ALL,
	ACT_UNMARK,
	ACT_TOGGLE_LINE,
	ACT_SPLIT,
	ACT_EDIT,
	ACT_NEXT_HUNK,
	ACT_PREVIOUS_HUNK,
	ACT_NEXT_FILE,
	ACT_PREVIOUS_FILE,
	ACT_SWITCH,
	ACT_SIDE_BY_SIDE,
	ACT_RESOLVE,
	ACT_APPLY,
	ACT_UNDO,
	ACT_REWIND,
	ACT_NOTE_HUNK,
	ACT_WHEN,
	ACT_NEW,
	ACT_REVIEW_SESSION,
	ACT_RESUME,
	ACT_DISCARD,
	ACT_REPLAY,

	ACT_PLAY,
	ACT_FASTER,
	ACT_SLOWER,
	ACT_IDLE,
	ACT_STEP,
	ACT_STEP_BACK,
	ACT_LATER,
	ACT_EARLIER,
	ACT_LEAP,
	ACT_LEAP_BACK,
	ACT_START,
	ACT_END,
	ACT_NEXT_TROUBLE,
	ACT_PREVIOUS_TROUBLE,
	ACT_GO_TO,
	ACT_GO_TO_ROW,
	ACT_ANNOTATE,
	ACT_NOTES,
	ACT_UNFOLD,
	ACTS,
};

struct binding {
	enum key_group group;
	const char *name, *keys;
	const char *label, *help; /* The label is for the footer. */
};

struct key_group_text {
	const char *name, *title;
};

struct keymap {
	uint32_t prefix;
	uint32_t keys[ACTS][KEYS_PER_ACT];
};

extern const struct binding bindings[ACTS];
extern const struct key_group_text key_groups[GROUPS];

void keymap_init(struct keymap *);
int keymap_read(struct keymap *, const struct node *keys, struct error *); /* The user's changes. */
enum act keymap_find(const struct keymap *, enum key_group, uint32_t key);
void keymap_add_names(struct buffer *, const struct keymap *, enum act); /* "j, down". */

#endif
