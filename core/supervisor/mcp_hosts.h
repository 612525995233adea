/* Knows which hosts and addresses have an MCP server, and which server a request is for. */
#ifndef CORE_SUPERVISOR_MCP_HOSTS_H
#define CORE_SUPERVISOR_MCP_HOSTS_H

#include "core/net/gateway_protocol.h"
#include "core/policy/policy.h"
#include "core/util/table.h"

bool mcp_hosts_have(const struct mcp_server_list *, const struct endpoint *);
/* Whether only the jail's settings name the host, and no certificate ties a name to it. */
bool mcp_hosts_may_be_alias(const struct mcp_server_list *, const struct endpoint *);
struct mcp_route mcp_hosts_route(const struct mcp_server_list *, const struct endpoint *,
				 const char *target);

/* Where the servers' names lead. Zero is an empty set. */
struct mcp_addresses {
	struct table names, addresses;
	struct table pairs; /* Each key is a name and one of its addresses. */
};

void mcp_addresses_add(struct mcp_addresses *, const struct endpoint *name, const struct in6_addr *,
		       size_t count);
bool mcp_addresses_have(const struct mcp_addresses *, const struct in6_addr *, size_t count,
			int port);
/* Whether the name of a server that the jail did not add leads there. */
bool mcp_addresses_have_own(const struct mcp_addresses *, const struct mcp_server_list *,
			    const struct policy *, const struct in6_addr *, int port);
/* Finds a server at that port whose name has not been added, and may be looked up. */
bool mcp_addresses_find_missing(const struct mcp_addresses *, const struct mcp_server_list *,
				const struct policy *, int port, struct endpoint *name);

#endif
