/* Process 1 of the jail: builds it, starts commands, reaps, and reports to its parent. */
#ifndef CORE_SANDBOX_NAMESPACE_INIT_H
#define CORE_SANDBOX_NAMESPACE_INIT_H

#include "core/sandbox/sandbox.h"

#define INIT_GUESTS_MAX 64
#define INIT_ARGV_BYTES_MAX (4 << 20)

enum jail_fd {
	JAIL_DNS,
	JAIL_LISTENER,
	JAIL_ICMP,
	JAIL_ROOT,
	JAIL_TRAPS,
	JAIL_SOCKETS,
	JAIL_MOUNTS,
	JAIL_FDS
};

/* The first two reports come with the descriptors of enum jail_fd, the rest at commands' ends. */
struct init_report {
	int command;
	int status; /* -1 if set-up failed. */
	struct error error;
};

/* Without a signal it starts the command, and comes with three streams and a file of its words. */
struct init_order {
	int command; /* 0 is the first, and SANDBOX_EVERY_PROCESS is every process. */
	int signal;
};

_Noreturn void init_run(const struct sandbox_spec *, int channel, uid_t, gid_t);

#endif
