/* Loads a theme. It gives a style to each look, which theme files call a role. */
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
	bool roomy; /* Fewer columns and more spacing suit a projector. */
};

/* Takes a theme's name or a file's path. Errors name the file and the line. */
int theme_load(struct theme *, const char *name, struct error *);

#endif
