/* A look for the interface: a style for each role. */
#ifndef TUI_CONFIG_THEME_H
#define TUI_CONFIG_THEME_H

#include "core/util/memory.h"
#include "tui/terminal/style.h"

enum look {
	LOOK_TEXT,
	LOOK_FAINT,
	LOOK_STRONG,
	LOOK_BORDER,
	LOOK_FOCUS,
	LOOK_SELECTED,
	LOOK_HEADER,
	LOOK_KEY,
	LOOK_ALLOWED,
	LOOK_DENIED,
	LOOK_WAITING,
	LOOK_PROMPT,
	LOOK_WARNING,
	LOOK_ADDED,
	LOOK_REMOVED,
	LOOK_ADDED_WORD,
	LOOK_REMOVED_WORD,
	LOOK_HUNK,
	LOOK_MATCH,
	LOOK_ESCAPE,
	LOOKS,
};

enum borders { BORDERS_LIGHT, BORDERS_ROUNDED, BORDERS_HEAVY, BORDERS_DOUBLE, BORDERS_ASCII };

struct theme {
	struct style looks[LOOKS];
	enum borders borders;
	bool roomy; /* Fewer columns and more space, to be read from afar. */
};

/* A name among the user's themes or ours, or a file. Errors name the file and line. */
int theme_load(struct theme *, const char *name, struct error *);

#endif
