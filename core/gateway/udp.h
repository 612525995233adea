/* The jail's UDP, none of which leaves it: name lookups, and datagrams for other hosts. */
#ifndef CORE_GATEWAY_UDP_H
#define CORE_GATEWAY_UDP_H

#include "core/gateway/service.h"

/* The name server gets placeholder addresses from the supervisor, and asks no resolver. */
int dns_serve(struct service *, int socket);			  /* Sets errno. */
void dns_answer(struct service *, uint64_t id, uint32_t address); /* Address 0 is NXDOMAIN. */

/*
 * Reports the other datagrams. Every address is routed to the jail's loopback, where the kernel
 * rejects each with an ICMP error that quotes its header.
 */
void datagrams_watch(struct service *, int icmp_socket);

#endif
