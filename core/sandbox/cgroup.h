/* The jail's cgroup, in a cgroup v2 subtree that is delegated to the user. */
#ifndef CORE_SANDBOX_CGROUP_H
#define CORE_SANDBOX_CGROUP_H

#include <sys/types.h>

#include "core/sandbox/limits.h"

struct cgroup {
	char *path; /* NULL if there is none. */
	struct error why_not;
};

/*
 * Creates a cgroup if it can, and marks in `limits` which limits it enforces. Under systemd, the
 * caller first moves into a scope of its own, by running busctl.
 */
void cgroup_open(struct cgroup *, struct limits *, pid_t helper);
int cgroup_add(const struct cgroup *, pid_t, struct error *); /* Does nothing without a cgroup. */
/* Reads a counter from a file such as memory.events. Returns 0 if there is none. */
uint64_t cgroup_count(const struct cgroup *, const char *file, const char *counter);
void cgroup_close(struct cgroup *); /* Its processes must be gone. */

#endif
