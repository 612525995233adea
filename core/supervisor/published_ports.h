/* Listens on the host's loopback for the jail's published ports, and hands each connection on. */
#ifndef CORE_SUPERVISOR_PUBLISHED_PORTS_H
#define CORE_SUPERVISOR_PUBLISHED_PORTS_H

#include "core/policy/port_mapping.h"
#include "core/supervisor/gateway_events.h"

struct published_ports;

/* The module borrows all of these. */
struct published_ports_spec {
	struct event_base *loop;
	const struct gateway_keys *keys;
	struct sandbox *sandbox;
	struct gateway *gateway;
	struct gateway_events *events;
	struct recorder *recorder;
};

/* Publishes the profiles' ports, and records a notice for each one that had to move. */
int published_ports_open(struct published_ports **out, struct published_ports_spec, struct error *);
void published_ports_close(struct published_ports *);

/*
 * Returns the port on the host: the mapping's if it is free, or else a free one nearby. A port that
 * is published already moves only if the mapping names a host port, and a nearer one is free.
 */
int published_ports_add(struct published_ports *, struct port_mapping, struct error *);
/* A lone number is a port of the jail, or else of the host. Open connections stay open. */
int published_ports_remove(struct published_ports *, struct port_mapping, struct error *);
bool published_ports_have(const struct published_ports *, int jail_port);
/* Fails if the number is in use by a published port, in the jail or on the host. */
int published_ports_check_forward(const struct published_ports *, int port, struct error *);

#endif
