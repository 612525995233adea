/*
 * Checks that an exec ran what was allowed. The kernel reads the call's arguments again after the
 * verdict, so the tracer inspects the new program before its first instruction.
 */
#ifndef CORE_SANDBOX_NAMESPACE_TRAP_EXEC_VERIFY_H
#define CORE_SANDBOX_NAMESPACE_TRAP_EXEC_VERIFY_H

#include <sys/stat.h>

#include "core/sandbox/sandbox.h"

/* The exec as it was allowed. It owns its strings. */
struct allowed_exec {
	pid_t thread, process; /* The host's numbers. */
	int jail_pid;
	int64_t seq;
	char *named; /* The path as the call gave it. */
	char *real_path;
	struct stat program;
	struct strlist argv;
};

/* Called for every finding but FINDING_SAME. A process that differs has been killed. */
typedef void finding_fn(void *context, const struct allowed_exec *, enum finding,
			const struct strlist *ran);

/* The process must be stopped at the end of its exec. Its argv is added to `ran`. */
enum finding exec_verify(int jail_root, const struct allowed_exec *, struct strlist *ran);
void allowed_exec_free(struct allowed_exec *);

#endif
