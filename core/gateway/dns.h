/* The jail's name server. It gets placeholder addresses from the supervisor, and asks no resolver.
 */
#ifndef CORE_GATEWAY_DNS_H
#define CORE_GATEWAY_DNS_H

#include "core/gateway/service.h"

struct dns *dns_new(struct service *, int socket);	      /* On failure, NULL with errno set. */
void dns_answer(struct dns *, uint64_t id, uint32_t address); /* Address 0 is NXDOMAIN. */

#endif
