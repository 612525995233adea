/* Takes a trapped command or write through the approval queue, while its thread is blocked. */
#ifndef CORE_SUPERVISOR_TRAP_REQUEST_H
#define CORE_SUPERVISOR_TRAP_REQUEST_H

#include "core/sandbox/sandbox.h"
#include "core/supervisor/approvals.h"

/* Owns the trap, and borrows the decision. */
typedef void trap_decided_fn(void *context, struct trap *, const struct decision *);

/* Calls the function exactly once, perhaps before it returns. */
void trap_request_submit(struct approvals *, struct trap *, trap_decided_fn *, void *context);
/*
 * Records the decision. Returns the event's seq if the call may go ahead. Otherwise it fails the
 * call with EPERM, and returns -1.
 */
int64_t trap_request_record(struct approvals *, const struct trap *, const struct decision *);

#endif
