/* A published port, which the user writes as PORT or HOST_PORT:JAIL_PORT. */
#ifndef CORE_POLICY_PORT_MAPPING_H
#define CORE_POLICY_PORT_MAPPING_H

#include "core/util/error.h"

struct port_mapping {
	int jail;
	int host; /* 0 if only the jail's port was given. */
};

int port_mapping_parse(struct port_mapping *, const char *text, struct error *);
/* Returns the host port that is tried first. */
int port_mapping_wanted(struct port_mapping);
/* Says where the port is, and what is lost if that is not the wanted port. The caller frees it. */
char *port_mapping_describe(struct port_mapping, int host_port);

#endif
