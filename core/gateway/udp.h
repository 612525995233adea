/* The jail's datagrams for other hosts, none of which leaves it. */
#ifndef CORE_GATEWAY_UDP_H
#define CORE_GATEWAY_UDP_H

#include "core/gateway/service.h"

/*
 * Reports the datagrams. Every address is routed to the jail's loopback, where the kernel
 * rejects each with an ICMP error that quotes its header.
 */
void datagrams_watch(struct service *, int icmp_socket);

#endif
