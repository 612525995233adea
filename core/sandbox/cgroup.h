/* The jail's resource limits, and its cgroup in the user's delegated cgroup v2 subtree. */
#ifndef CORE_SANDBOX_CGROUP_H
#define CORE_SANDBOX_CGROUP_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "core/util/error.h"

/* Zero is no limit. */
struct limits {
	uint64_t memory_bytes, processes, milli_cpus, disk_bytes, time_s;
	bool cgroup_memory, cgroup_processes, cgroup_cpus; /* Whether a cgroup enforces each. */
};

/* Whether CPUs are limited by an affinity mask, which the jail then may not change. */
bool limits_pin_cpus(const struct limits *);
uint64_t limits_temporary_bytes(const struct limits *); /* The size of each tmpfs, or 0. */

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
void cgroup_close(struct cgroup *);			      /* Its processes must be gone. */

#endif
