/*
 * Checks that an exec ran what was allowed. The kernel reads the call's arguments again after our
 * answer, so the tracer has the process looked at before its first instruction.
 */
#ifndef CORE_SANDBOX_NAMESPACE_TRAP_EXEC_VERIFY_H
#define CORE_SANDBOX_NAMESPACE_TRAP_EXEC_VERIFY_H

#include <sys/stat.h>

#include "core/sandbox/sandbox.h"

/* What was judged. It owns its strings. */
struct claim {
	pid_t thread, process; /* The host's numbers. */
	int jail_pid;
	int64_t seq;
	char *named; /* The path as the call gave it. */
	char *real_path;
	struct stat program;
	struct strlist argv;
};

/* For all but FINDING_SAME. A process that differs has been killed, and `ran` has its argv. */
typedef void finding_fn(void *context, const struct claim *, enum finding,
			const struct strlist *ran);

/* For a process that is stopped at the end of its exec. Adds its argv to `ran`. */
enum finding exec_verify(int jail_root, const struct claim *, struct strlist *ran);
void claim_free(struct claim *);

#endif
