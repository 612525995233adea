/* What clients may ask of the supervisor. Anything else is refused. */
#ifndef CORE_SESSION_REQUESTS_H
#define CORE_SESSION_REQUESTS_H

#include "core/session/control.h"

/* Queues any reply on the peer's wire, for the caller to flush. */
void requests_serve(struct peer *, const struct ipc_request *);

#endif
