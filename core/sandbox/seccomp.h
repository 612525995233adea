/* Builds seccomp filters with libseccomp, and confines fumehood's own processes with them. */
#ifndef CORE_SANDBOX_SECCOMP_H
#define CORE_SANDBOX_SECCOMP_H

#include <seccomp.h>
#include <stddef.h>

#include "core/sandbox/seccomp_filter.h"

/* This number is the same on every architecture, and newer than our oldest headers. */
#define CALL_FCHMODAT2 452
/* The mask for an int argument, whose upper half the kernel ignores. */
#define LOW_32_BITS 0xffffffffU

/* A filter under construction. It keeps the first failure, so only compiling needs a check. */
struct syscall_rules {
	scmp_filter_ctx filter;
	int result;
};

/* `fallback` is the action for calls without a rule. A call of a foreign ABI kills the process. */
struct syscall_rules syscall_rules_new(uint32_t fallback);
/* These skip a call that the architecture lacks, for which SCMP_SYS is negative. */
void syscall_rules_add(struct syscall_rules *, uint32_t action, int call, unsigned int count,
		       const struct scmp_arg_cmp *conditions);
void syscall_rules_add_all(struct syscall_rules *, uint32_t action, const int *calls, size_t count);
/* The rule applies if (argument & mask) == value. */
void syscall_rules_add_masked(struct syscall_rules *, uint32_t action, int call,
			      unsigned int argument, uint64_t mask, uint64_t value);
/* Refuses the calls that open sockets, reach other processes or leave a confinement. */
void syscall_rules_isolate(struct syscall_rules *);
/* Appends the rules to the filter, and frees them. */
int syscall_rules_compile(struct syscall_rules *, struct seccomp_filter *, struct error *);
/* Sets no_new_privs, applies the rules to every thread, and frees them. */
int syscall_rules_enforce(struct syscall_rules *, struct error *);

/*
 * Confines a helper that parses hostile input to computing, and to reading and writing the
 * descriptors that it has or is sent. Every other call but the `extra` ones fails with EPERM.
 */
int seccomp_filter_confine(const int *extra, size_t count, struct error *);
/* Makes `calls` fail with EPERM in this process and its children, and allows all others. */
int seccomp_filter_refuse(const int *calls, size_t count, struct error *);

#endif
