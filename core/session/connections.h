/* Takes each connection through the gate, dials for it, and hands both ends to the gateway. */
#ifndef CORE_SESSION_CONNECTIONS_H
#define CORE_SESSION_CONNECTIONS_H

#include "core/session/supervisor.h"

int connections_open(struct connections **out, struct supervisor *, struct error *);
void connections_submit(struct connections *, struct trap *); /* Takes the trap. */
void connections_close(struct connections *); /* Lets the gateway pass on what it still holds. */

#endif
