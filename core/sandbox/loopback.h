/* The jail's network, which has only a loopback interface, with every address routed to it. */
#ifndef CORE_SANDBOX_LOOPBACK_H
#define CORE_SANDBOX_LOOPBACK_H

#include "core/util/error.h"

#define JAIL_HOST_NAME "fumehood"
#define JAIL_DNS_ADDRESS "127.0.0.53"
/* Resolvers offer no IPv4 answers unless an interface has an address outside 127/8. */
#define JAIL_ADDRESS 0xc6120001U /* 198.18.0.1 */
/* Nothing inside can take a port below 1024, so no server of the jail collides with it. */
#define JAIL_GATEWAY_PORT 1

/* Sets up the caller's new network namespace, and opens the gateway's sockets in it. */
int loopback_set_up(int *dns, int *listener, int *icmp, struct error *);
int loopback_raise(struct error *);

#endif
