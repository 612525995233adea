/*
 * Notices UDP that the jail sends to other hosts. Every address leads to its own loopback, where
 * the kernel turns each datagram away with an ICMP error that quotes it.
 */
#ifndef CORE_GATEWAY_DATAGRAMS_H
#define CORE_GATEWAY_DATAGRAMS_H

#include "core/gateway/service.h"

void datagrams_watch(struct service *, int icmp_socket);

#endif
