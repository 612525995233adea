/* Handles the jail's name lookups and connects: gets each connect a verdict, and dials for it. */
#ifndef CORE_SUPERVISOR_CONNECTIONS_H
#define CORE_SUPERVISOR_CONNECTIONS_H

#include "core/net/proxy.h"
#include "core/supervisor/gateway_events.h"

struct connections;

/* The module borrows all of these. */
struct connections_spec {
	struct event_base *loop;
	const struct policy *policy;
	const struct gateway_keys *keys;
	const struct keyring *keyring;
	const struct proxies *proxies;
	struct gateway *gateway;
	struct gateway_events *events; /* It gets each connection once it is dialled. */
	struct logins *logins;
	struct approvals *approvals;
	struct recorder *recorder;
	struct alerts *alerts;
	const struct mcp_server_list *mcp_servers;
};

int connections_open(struct connections **out, struct connections_spec, struct error *);
void connections_submit(struct connections *, struct trap *); /* Takes over the trap. */
size_t connections_count(const struct connections *); /* Includes those that the gateway has. */
void connections_answer_lookup(struct connections *, const struct gateway_report *);
void connections_record_datagram(struct connections *, const struct gateway_report *);

#endif
