/* Stays with a command in the jail until it ends, on a screen or without one. */
#ifndef TUI_CLI_FOREGROUND_H
#define TUI_CLI_FOREGROUND_H

#include <sys/ioctl.h>

#include "core/ipc/wire.h"
#include "tui/config/settings.h"

struct foreground {
	struct wire wire; /* With its `attach`, `exec` or launch under way. */
	bool interactive;
	bool is_exec; /* The command came by `exec`, so the session outlasts it. */
	bool is_new;  /* This command made the session. */
	bool hung_up; /* The terminal was lost while the workbench was open. */
	off_t journal_from;
	struct settings settings;
	struct winsize size; /* Of the pane that the command gets. */
};

/* Checks the settings and the terminal, before anything starts. Always free the attendance. */
int foreground_prepare(struct foreground *, bool interactive, struct error *);
int foreground_run(struct foreground *, struct error *); /* Returns the exit status for fumehood. */
void foreground_free(struct foreground *);

#define scoped_foreground scoped(foreground_free) struct foreground

#endif
