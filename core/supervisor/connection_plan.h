/* Decides how closely the gateway reads an allowed connection. */
#ifndef CORE_SUPERVISOR_CONNECTION_PLAN_H
#define CORE_SUPERVISOR_CONNECTION_PLAN_H

#include "core/supervisor/gateway_events.h"

struct plan_sources {
	const struct policy *policy;
	const struct gateway_keys *keys;
	const struct keyring *keyring;
	struct logins *logins;
	const struct mcp_server_list *mcp_servers;
};

void connection_plan_make(struct connection_plan *, const struct plan_sources *,
			  const struct action *);
void connection_plan_add_mcp(struct connection_plan *); /* It may lead to an MCP server. */

#endif
