/* Records the ports that the jail listens on, and publishes ports on the host's loopback. */
#ifndef CORE_SUPERVISOR_PORTS_H
#define CORE_SUPERVISOR_PORTS_H

#include "core/supervisor/gateway_events.h"

struct ports;

/* The module borrows all of these. */
struct ports_spec {
	struct event_base *loop;
	struct sandbox *sandbox;
	const struct strlist *forwarded;
	const struct gateway *gateway;
	struct gateway_events *events;
	struct recorder *recorder;
};

struct ports *ports_new(struct ports_spec);
void ports_record_listener(struct ports *, const struct trap *);
int ports_publish(struct ports *, int port, struct error *);
int ports_unpublish(struct ports *, int port, struct error *); /* Open connections stay open. */
void ports_close(struct ports *);			       /* Stops listening on the host. */

#endif
