/* What clients may ask of the supervisor. Anything else is refused. */
#ifndef CORE_SESSION_REQUESTS_H
#define CORE_SESSION_REQUESTS_H

#include "core/session/control.h"

void requests_serve(struct peer *, const json_t *request); /* Accepts NULL. */

#endif
