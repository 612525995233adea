/* Works out a run's resource limits, and which mechanism enforces each on this machine. */
#ifndef CORE_SETUP_RESOURCE_LIMITS_H
#define CORE_SETUP_RESOURCE_LIMITS_H

#include "core/event/event.h"
#include "core/policy/policy.h"
#include "core/sandbox/cgroup.h"

/*
 * Fails if the user chose a limit that nothing can enforce. `dir` is on the state directory's file
 * system, and `helper` is as for cgroup_open(). Always close the cgroup.
 */
int resource_limits_resolve(struct limits *, struct cgroup *, const struct policy *, int dir,
			    pid_t helper, struct error *);
/* The `limits` event, which says what enforces each limit. The caller frees it. */
struct journal_event *resource_limits_to_event(const struct limits *);

#endif
