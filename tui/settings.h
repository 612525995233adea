/* The user's settings.yaml. */
#ifndef TUI_SETTINGS_H
#define TUI_SETTINGS_H

#include "tui/keymap.h"
#include "tui/theme.h"

struct settings {
	char *theme; /* NULL chooses by the terminal's background. */
	bool mouse, bell, notify;
	int prune_after_days; /* 0 is never. */
	struct keymap keymap;
};

/* Checks the theme too, so that a mistake shows before anything starts. Always free them. */
int settings_load(struct settings *, struct error *);
void settings_free(struct settings *);

#define scoped_settings scoped(settings_free) struct settings

#endif
