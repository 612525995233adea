/* A trapped system call, and the memory of the thread that made it. Failures set errno. */
#ifndef CORE_SANDBOX_NAMESPACE_TRAP_CALL_H
#define CORE_SANDBOX_NAMESPACE_TRAP_CALL_H

#include <limits.h>

#include "core/sandbox/namespace/trap/processes.h"

#define CALL_PAGE 4096

struct call {
	int number;
	uint64_t arguments[6];
	pid_t thread;
	struct process *process;
	int root; /* The jail's root directory. */
	const char *workspace;
	const char *home; /* NULL unless reads are watched. */
	const struct strlist
		*forwarded;    /* Ports of the jail's localhost that lead to the host's. */
	uint64_t page_address; /* Of the page last read, plus one. */
	char page[CALL_PAGE];
};

int call_read(struct call *, uint64_t address, void *out, size_t size);
char *call_read_path(struct call *, uint64_t address); /* To free, or NULL. */
int call_read_argv(struct call *, uint64_t address, struct strlist *out);

#endif
