/* A trapped system call, and the memory of the thread that made it. Failures set errno. */
#ifndef CORE_SANDBOX_NAMESPACE_TRAP_CALL_H
#define CORE_SANDBOX_NAMESPACE_TRAP_CALL_H

#include <limits.h>

#include "core/sandbox/namespace/trap/processes.h"

#define CALL_PAGE 4096

struct trapped_call {
	int number;
	uint64_t arguments[6];
	pid_t thread;
	struct process *process;
	int root; /* The jail's root directory. */
	const char *workspace;
	const char *home; /* NULL unless reads are watched. */
	const struct strlist
		*forwarded;    /* Ports of the jail's localhost that lead to the host's. */
	uint64_t page_address; /* The address of the cached page plus one, or 0. */
	char page[CALL_PAGE];
};

int call_read(struct trapped_call *, uint64_t address, void *out, size_t size);
char *call_read_path(struct trapped_call *,
		     uint64_t address); /* Returns a string to free, or NULL. */
int call_read_argv(struct trapped_call *, uint64_t address, struct strlist *out);

#endif
