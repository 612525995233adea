/* Takes a trapped command or write through the approval queue, while its thread is blocked. */
#ifndef CORE_SUPERVISOR_TRAP_REQUEST_H
#define CORE_SUPERVISOR_TRAP_REQUEST_H

#include "core/sandbox/sandbox.h"
#include "core/supervisor/approvals.h"

/* Calls `reply` exactly once, perhaps before it returns. That function then owns the trap. */
void trap_request_submit(struct approvals *, struct trap *,
			 void (*reply)(void *trap, const struct decision *));
/*
 * Records the decision. Returns the event's seq if the call may go ahead. Otherwise it fails the
 * call with EPERM, and returns -1.
 */
int64_t trap_request_record(struct approvals *, const struct trap *, const struct decision *);

#endif
