/* The jail's cgroup, in a subtree of version 2 that is delegated to the user. */
#ifndef CORE_SANDBOX_CGROUP_H
#define CORE_SANDBOX_CGROUP_H

#include <sys/types.h>

#include "core/sandbox/limits.h"

struct cgroup {
	char *path; /* NULL if there is none. */
	struct error why_not;
};

/*
 * Makes a cgroup, if it can, and notes in the limits which of them it holds. Where systemd runs,
 * the caller moves into a scope of its own first, and takes the process `helper` along so that a
 * logout ends neither. A caller that has no helper passes its own pid.
 */
void cgroup_open(struct cgroup *, struct limits *, pid_t helper);
int cgroup_add(const struct cgroup *, pid_t, struct error *); /* Does nothing without one. */
/* A counter from a file like memory.events, or 0. */
uint64_t cgroup_count(const struct cgroup *, const char *file, const char *counter);
void cgroup_close(struct cgroup *); /* Once its processes are gone. */

#endif
