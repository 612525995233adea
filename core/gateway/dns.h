/* The jail's name server. It asks the supervisor for a placeholder, and no real resolver. */
#ifndef CORE_GATEWAY_DNS_H
#define CORE_GATEWAY_DNS_H

#include "core/gateway/service.h"

struct dns *dns_new(struct service *, int socket);	      /* Or NULL, with errno set. */
void dns_answer(struct dns *, uint64_t id, uint32_t address); /* 0 is no such name. */

#endif
