/* Asks a running session to publish a port, or to close it again. */
#ifndef CORE_SESSION_PUBLISHING_H
#define CORE_SESSION_PUBLISHING_H

#include "core/policy/port_mapping.h"
#include "core/store/session.h"

/* Returns a sentence with the port's address, for the caller to free. */
char *publishing_start(const struct session *, struct port_mapping, struct error *);
int publishing_stop(const struct session *, struct port_mapping, struct error *);

#endif
