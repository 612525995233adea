/* The limits of a run: what the profiles ask for, and what this machine can hold the jail to. */
#ifndef CORE_SESSION_ALLOWANCE_H
#define CORE_SESSION_ALLOWANCE_H

#include "core/jail/cgroup.h"
#include "core/journal/event.h"
#include "core/policy/policy.h"

/*
 * Fails for a limit that the user chose and nothing can hold. `dir` is on the state's disk. Always
 * close the cgroup.
 */
int allowance_settle(struct limits *, struct cgroup *, const struct policy *, int dir,
		     struct error *);
/* The `limits` event, which says what enforces each limit. The caller frees it. */
struct journal_event *allowance_to_event(const struct limits *);

#endif
