/* Builds a jail, starts commands in it, and holds the handles on it. It dies with its starter. */
#ifndef CORE_SANDBOX_NAMESPACE_JAIL_H
#define CORE_SANDBOX_NAMESPACE_JAIL_H

#include "core/sandbox/limits.h"
#include "core/sandbox/namespace/seccomp.h"
#include "core/sandbox/namespace/streams.h"
#include "core/sandbox/plan.h"

#define JAIL_EVERYONE (-1)

struct jail_spec {
	const struct mount_plan *plan;
	const char *session_path;
	const char *workspace, *cwd; /* Commands start in cwd if they can, else in the workspace. */

	struct limits limits;
	bool trap_exits, trap_writes, trap_reads;
	/* It may make user namespaces, and mount in them. Landlock would forbid that. */
	bool nests;
};

enum jail_fd {
	JAIL_DNS,
	JAIL_LISTENER,
	JAIL_ICMP,
	JAIL_ROOT, /* This and the rest come once the jail is built. */
	JAIL_TRAPS,
	JAIL_SOCKETS,

	JAIL_MOUNTS, /* Keeps the mounts beneath the root once the processes are gone. */
	JAIL_FDS
};

struct jail {
	pid_t init;  /* The host's number for it. */
	int channel; /* Readable once a command has ended. */
	int fds[JAIL_FDS];
	int next_command;
	struct seccomp_filter filter;
};

/*
 * Three steps, between which init works by itself. For the first, the caller has no other thread.
 */
int jail_start(struct jail *, const struct jail_spec *, struct error *);
int jail_send_filter(struct jail *, const struct jail_spec *,
		     struct error *);	       /* Awaits its network. */
int jail_await(struct jail *, struct error *); /* Until every layer is in place. */
/*
 * Starts a command, on a terminal if there is a size, and returns its number. The caller owns the
 * outer ends of its streams. The jail ends with command 0.
 */
int jail_run(struct jail *, const struct strlist *argv, const struct strlist *environment,
	     const struct winsize *, int outer[3], struct error *);
/* Whether a command has ended. If init is gone, command 0 was killed. */
bool jail_next_end(const struct jail *, int *command, int *status);
void jail_signal(const struct jail *, int command, int signal); /* To its process group. */
int jail_socket(const struct jail *, int family); /* A TCP socket in its network, or -1. */
void jail_kill(const struct jail *);
void jail_finish(struct jail *); /* Kills what is left, and waits until it is gone. */
void jail_close(struct jail *);	 /* Finishes it, if need be. */

#endif
