/* Takes each connection through the gate, and dials for it. */
#ifndef CORE_SUPERVISOR_CONNECTIONS_H
#define CORE_SUPERVISOR_CONNECTIONS_H

#include "core/supervisor/network.h"

void connections_submit(struct network *, struct trap *);		 /* Takes the trap. */
void connections_note_datagram(struct network *, const struct action *); /* Once for each place. */

#endif
