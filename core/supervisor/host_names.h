/* The placeholder addresses that stand for host names inside the jail. Zero is an empty table. */
#ifndef CORE_SUPERVISOR_HOST_NAMES_H
#define CORE_SUPERVISOR_HOST_NAMES_H

#include "core/policy/host.h"
#include "core/util/table.h"
#include "core/util/text.h"

#define NAMES_MAX 65536

struct host_names {
	uint32_t range;	      /* The start of a /15, in host order, or 0 for 198.18.0.0. */
	struct strlist hosts; /* In the order of their addresses. */
	struct table addresses;
};

/* Returns the address for a normalised name, in host order, or 0 if the table is full. */
uint32_t host_names_assign(struct host_names *, const char *host, bool *is_new);
/* Writes the name that a placeholder stands for, or else the address as text. */
void host_names_lookup(const struct host_names *, const struct in6_addr *, char out[HOST_MAX + 1]);
void host_names_free(struct host_names *);

#endif
