/* Loads the user's settings.yaml. */
#ifndef TUI_CONFIG_SETTINGS_H
#define TUI_CONFIG_SETTINGS_H

#include "tui/config/keymap.h"
#include "tui/config/theme.h"

struct settings {
	char *theme; /* NULL chooses by the terminal's background. */
	enum highlighter highlighter;
	bool mouse, bell, notify;
	int prune_after_days; /* 0 is never. */
	struct keymap keymap;
};

/* Also validates the theme, so that mistakes show early. Free the settings even on failure. */
int settings_load(struct settings *, struct error *);
void settings_free(struct settings *);

#define scoped_settings scoped(settings_free) struct settings

#endif
