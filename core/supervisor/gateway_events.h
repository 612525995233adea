/*
 * The connections that the gateway carries: their traffic, and a verdict for each request on them.
 */
#ifndef CORE_SUPERVISOR_GATEWAY_EVENTS_H
#define CORE_SUPERVISOR_GATEWAY_EVENTS_H

#include "core/supervisor/network.h"

/* Hands two sockets to the gateway, as connection `seq`. Takes nothing over. */
void gateway_events_open(struct network *, int64_t seq, const struct trap *,
			 const struct connection_plan *, const int sockets[2]);
void gateway_events_take_report(struct network *, const struct gateway_report *);
void gateway_events_forget(struct network *); /* The gateway is gone. */

#endif
