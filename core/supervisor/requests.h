/* What clients may ask of the supervisor. Anything else is refused. */
#ifndef CORE_SUPERVISOR_REQUESTS_H
#define CORE_SUPERVISOR_REQUESTS_H

#include "core/supervisor/control.h"

/* Queues any reply on the peer's wire, for the caller to flush. */
void requests_serve(struct peer *, const struct ipc_request *);

#endif
