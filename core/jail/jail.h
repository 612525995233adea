/* Starts a command in a jail, and holds the handles on it. The jail dies with its starter. */
#ifndef CORE_JAIL_JAIL_H
#define CORE_JAIL_JAIL_H

#include <sys/ioctl.h>

#include "core/jail/plan.h"

struct jail_spec {
	const struct mount_plan *plan;
	const char *session_path;
	const char *workspace, *cwd; /* The command starts in cwd if it can, else in the workspace. */
	const struct strlist *argv, *environment;
	bool terminal; /* A pty, and not pipes. */
	bool trap_exits;
	struct winsize size;
};

enum jail_fd {
	JAIL_ROOT, /* Its root folder. */
	JAIL_TRAPS,
	JAIL_DNS,
	JAIL_LISTENER,
	JAIL_INPUT, /* With a terminal, these two are its master, */
	JAIL_OUTPUT,
	JAIL_ERRORS, /* and this is -1. */
	JAIL_FDS,
};

struct jail {
	pid_t init; /* The host's number for it. */
	int channel; /* Readable once the command has ended. */
	int fds[JAIL_FDS];
};

/* Returns once every layer is in place. The command's exec is the first trapped call. */
int jail_start(struct jail *, const struct jail_spec *, struct error *);
void jail_signal(const struct jail *, int signal, bool everyone);
void jail_kill(const struct jail *);
/* Kills what is left and waits until it is gone. Returns the command's exit code. */
int jail_finish(struct jail *);
void jail_close(struct jail *); /* Finishes it, if need be. */

#endif
