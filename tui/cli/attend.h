/* Stays with a command in the jail until it ends, on a screen or without one. */
#ifndef TUI_CLI_ATTEND_H
#define TUI_CLI_ATTEND_H

#include <sys/ioctl.h>

#include "core/ipc/wire.h"
#include "tui/settings.h"

struct attendance {
	struct wire wire; /* With its `attach`, `exec` or launch under way. */
	bool interactive;
	bool guest;   /* The command came by `exec`, so the session outlasts it. */
	bool is_new;  /* This command made the session. */
	bool hung_up; /* The terminal was lost while the workbench was open. */
	off_t journal_from;
	struct settings settings;
	struct winsize size; /* Of the pane that the command gets. */
};

/* Checks the settings and the terminal, before anything starts. Always free the attendance. */
int attend_prepare(struct attendance *, bool interactive, struct error *);
int attend(struct attendance *, struct error *); /* Returns the exit status for fumehood. */
void attendance_free(struct attendance *);

#define scoped_attendance scoped(attendance_free) struct attendance
#define ATTENDANCE_INIT                                                                            \
	{                                                                                          \
		.wire.fd = -1                                                                      \
	}

#endif
