/* Loads a theme. It gives a style to each look, which theme files call a role. */
#ifndef TUI_CONFIG_THEME_H
#define TUI_CONFIG_THEME_H

#include "core/review/syntax.h"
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
	LOOK_SYNTAX_KEYWORD, /* These five are in the order of enum syntax_class. */
	LOOK_SYNTAX_STRING,
	LOOK_SYNTAX_COMMENT,
	LOOK_SYNTAX_CONSTANT,
	LOOK_SYNTAX_NAME,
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
/* Returns `plain` if the theme gives the class no colour. */
enum look theme_syntax_look(const struct theme *, enum syntax_class, enum look plain);
bool theme_has_syntax(const struct theme *);

#endif
