/* Ports of the jail: which it listens on, and which are reachable on the host's loopback. */
#ifndef CORE_SUPERVISOR_PORTS_H
#define CORE_SUPERVISOR_PORTS_H

#include "core/supervisor/network.h"

void ports_note_listener(void *supervisor, const struct trap *);
int ports_publish(struct network *, int port, struct error *);
int ports_unpublish(struct network *, int port, struct error *); /* Open connections stay. */
void ports_close(struct network *);

#endif
