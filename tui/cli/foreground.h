/* Follows a command in the jail until it ends, in the workbench or headless. */
#ifndef TUI_CLI_FOREGROUND_H
#define TUI_CLI_FOREGROUND_H

#include <sys/ioctl.h>

#include "core/ipc/wire.h"
#include "tui/config/settings.h"

struct foreground {
	struct wire wire; /* The attach, exec or launch request has been sent on it. */
	bool interactive;
	bool is_exec; /* `exec` started the command, so the session outlasts it. */
	bool is_new;  /* This command made the session. */
	bool hung_up; /* The terminal was lost while the workbench was open. */
	off_t journal_from;
	struct settings settings;
	struct winsize size; /* The command's pane has this size. */
};

/* Checks the settings and the terminal before anything starts. Free the struct even on failure. */
int foreground_prepare(struct foreground *, bool interactive, struct error *);
int foreground_run(struct foreground *, struct error *); /* Returns fumehood's exit status. */
void foreground_free(struct foreground *);

#define scoped_foreground scoped(foreground_free) struct foreground

#endif
