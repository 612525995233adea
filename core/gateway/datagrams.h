/* Reports UDP that the jail sends to other hosts. Every address is routed to the jail's loopback,
 * where the kernel rejects each datagram with an ICMP error that quotes its header. */
#ifndef CORE_GATEWAY_DATAGRAMS_H
#define CORE_GATEWAY_DATAGRAMS_H

#include "core/gateway/service.h"

void datagrams_watch(struct service *, int icmp_socket);

#endif
