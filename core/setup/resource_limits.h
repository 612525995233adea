/* The limits of a run: what the profiles ask for, and what this machine can hold the jail to. */
#ifndef CORE_SETUP_RESOURCE_LIMITS_H
#define CORE_SETUP_RESOURCE_LIMITS_H

#include "core/event/event.h"
#include "core/policy/policy.h"
#include "core/sandbox/cgroup.h"

/*
 * Fails for a limit that the user chose and nothing can hold. `dir` is on the state's disk. Always
 * close the cgroup. `helper` is as for cgroup_open().
 */
int resource_limits_resolve(struct limits *, struct cgroup *, const struct policy *, int dir,
			    pid_t helper, struct error *);
/* The `limits` event, which says what enforces each limit. The caller frees it. */
struct journal_event *resource_limits_to_event(const struct limits *);

#endif
