/* Process 1 of the jail: builds it, starts the command, reaps, and reports to its parent. */
#ifndef CORE_JAIL_INIT_H
#define CORE_JAIL_INIT_H

#include "core/jail/jail.h"

/* The first report comes with the descriptors of enum jail_fd, the second at the command's end. */
struct init_report {
	int status; /* -1 if set-up failed. */
	struct error error;
};

struct init_order {
	int signal;
	bool everyone;
};

_Noreturn void init_run(const struct jail_spec *, int channel, uid_t, gid_t);

#endif
