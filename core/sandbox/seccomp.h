/* System call filters. Both need no_new_privs. */
#ifndef CORE_SANDBOX_SECCOMP_H
#define CORE_SANDBOX_SECCOMP_H

#include <linux/filter.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "core/util/error.h"

struct sandbox_spec;

#define CALL_FCHMODAT2 452 /* The same everywhere, and newer than our oldest headers. */

struct seccomp_filter {
	unsigned short length;
	struct sock_filter code[1024];
};

int seccomp_filter_compile(struct seccomp_filter *, const struct sandbox_spec *, bool trap_exits,
			   struct error *); /* The jail's. */
/* Returns the descriptor on which trapped calls arrive, or -1. */
int seccomp_filter_install(const struct seccomp_filter *, struct error *);
/* From Linux 6.6, each side then wakes the other on its own CPU, which halves a trap's cost. */
void seccomp_filter_wake_in_place(int traps);
/* Whether the filter passes this call to the supervisor. */
bool seccomp_filter_traps(const struct seccomp_filter *, int call, const uint64_t arguments[6]);
/* For a call that the filter passes on only to have it recorded and refused, its name, to free. */
char *seccomp_filter_refused_name(int call);

/*
 * Confines a helper that parses hostile input to computing, and to reading and writing the
 * descriptors that it has or is sent. Every other call but the `extra` ones fails with EPERM.
 */
int seccomp_filter_confine(const int *extra, size_t count, struct error *);
/* Makes `calls` fail with EPERM in this process and its children, and allows all others. */
int seccomp_filter_refuse(const int *calls, size_t count, struct error *);

#endif
