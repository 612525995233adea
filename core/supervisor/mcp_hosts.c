#include "core/supervisor/mcp_hosts.h"

#include <ctype.h>
#include <stdio.h>

/* Claude's connectors are in no settings file. The last part of the path says which it is. */
#define CONNECTORS_HOST "mcp-proxy.anthropic.com"
#define CONNECTORS_PATH "/v1/mcp/"
#define CONNECTOR_NAME_START "claude.ai@"

bool mcp_hosts_have(const struct mcp_server_list *servers, const struct endpoint *at)
{
	return text_equal(at->host, CONNECTORS_HOST) ||
	       mcp_servers_find_url(servers, at->host, at->port, NULL) >= 0;
}

bool mcp_hosts_may_be_alias(const struct mcp_server_list *servers, const struct endpoint *at)
{
	const int index = mcp_servers_find_url(servers, at->host, at->port, NULL);
	struct in6_addr literal;

	return index >= 0 && servers->items[index].is_added &&
	       (servers->items[index].is_cleartext || address_parse(&literal, at->host));
}

static void set_server(struct mcp_route *route, const struct mcp_server *server)
{
	snprintf(route->server, sizeof(route->server), "%s", server->name);
	snprintf(route->identity.hex, sizeof(route->identity.hex), "%s", server->identity);
}

static bool route_to_connector(struct mcp_route *route, const char *path)
{
	const char *id = text_starts(path, CONNECTORS_PATH) ? path + strlen(CONNECTORS_PATH) : "";
	size_t length = 0;

	while (isalnum((unsigned char)id[length]) || is_one_of(id[length], "_-"))
		length++;
	if (!length || id[length] || length > MCP_SERVER_NAME_MAX - strlen(CONNECTOR_NAME_START))
		return false;
	snprintf(route->server, sizeof(route->server), CONNECTOR_NAME_START "%s", id);
	route->identity = hash_bytes(route->server, strlen(route->server));
	return true;
}

/* Returns the host's only server, or NULL. */
static const struct mcp_server *find_only(const struct mcp_server_list *servers,
					  const struct endpoint *at)
{
	const int index = mcp_servers_find_url(servers, at->host, at->port, NULL);
	const struct mcp_server *only = index < 0 ? NULL : &servers->items[index];

	for (size_t i = 0; only && i < servers->count; i++) {
		const struct mcp_server_list one = { &servers->items[i], 1 };

		if (one.items->is_added == only->is_added &&
		    !text_equal(one.items->path, only->path) &&
		    mcp_servers_find_url(&one, at->host, at->port, NULL) >= 0)
			return NULL;
	}
	return only;
}

/*
 * Servers disagree on what a path with escapes, dots or parameters leads to, so among several
 * servers such a path names none.
 */
struct mcp_route mcp_hosts_route(const struct mcp_server_list *servers, const struct endpoint *at,
				 const char *target)
{
	scoped_free char *path = xstrndup(target, strcspn(target, "?"));
	int index = mcp_servers_find_url(servers, at->host, at->port, target);
	const struct mcp_server *only = find_only(servers, at);
	struct mcp_route route = { .is_given = true, .is_endpoint = index >= 0 };

	/* The connectors count as the user's servers. */
	if (index >= 0 && servers->items[index].is_added && text_equal(at->host, CONNECTORS_HOST))
		index = -1;
	if (index >= 0 && (text_equal(path, servers->items[index].path) ||
			   !(strpbrk(path, "%;\\#") || strstr(path, "/.") || strstr(path, "//"))))
		set_server(&route, &servers->items[index]);
	else if (text_equal(at->host, CONNECTORS_HOST))
		route.is_endpoint |= route_to_connector(&route, path);
	else if (only)
		set_server(&route, only);
	return route;
}

static char *address_key(const struct in6_addr *address, int port)
{
	struct endpoint at = { .port = port };

	address_format(at.host, address_is_loopback(address) ? &in6addr_loopback : address);
	return endpoint_text(&at);
}

void mcp_addresses_add(struct mcp_addresses *self, const struct endpoint *name,
		       const struct in6_addr *addresses, size_t count)
{
	scoped_free char *text = endpoint_text(name);

	table_put(&self->names, text, NULL);
	for (size_t i = 0; i < count; i++) {
		scoped_free char *key = address_key(&addresses[i], name->port);
		scoped_free char *pair = xasprintf("%s %s", text, key);

		table_put(&self->addresses, key, NULL);
		table_put(&self->pairs, pair, NULL);
	}
}

bool mcp_addresses_have(const struct mcp_addresses *self, const struct in6_addr *addresses,
			size_t count, int port)
{
	for (size_t i = 0; self->addresses.count && i < count; i++) {
		scoped_free char *key = address_key(&addresses[i], port);

		if (table_has(&self->addresses, key))
			return true;
	}
	return false;
}

bool mcp_addresses_have_own(const struct mcp_addresses *self, const struct mcp_server_list *servers,
			    const struct policy *policy, const struct in6_addr *address, int port)
{
	scoped_free char *key = address_key(address, port);

	array_foreach(const struct mcp_server, server, servers->items, servers->count) {
		scoped_free char *text = NULL, *pair = NULL;
		struct endpoint name;

		if (server->kind != MCP_SERVER_HTTP || server->is_added)
			continue;
		policy_route(policy, server->host, server->port, &name);
		text = endpoint_text(&name);
		pair = xasprintf("%s %s", text, key);
		if (table_has(&self->pairs, pair))
			return true;
	}
	return false;
}

/* The jail can write settings, and a lookup of a name of its choice would carry data out. */
static bool may_look_up(const struct policy *policy, const struct mcp_server *server)
{
	const struct action connect = { .type = ACTION_CONNECT,
					.net.host = server->host,
					.net.port = server->port };

	return (server->origin == MCP_FROM_USER && !server->is_added) ||
	       policy_decide(policy, &connect).verdict == VERDICT_ALLOW;
}

bool mcp_addresses_find_missing(const struct mcp_addresses *self,
				const struct mcp_server_list *servers, const struct policy *policy,
				int port, struct endpoint *name)
{
	array_foreach(const struct mcp_server, server, servers->items, servers->count) {
		scoped_free char *text = NULL;

		if (server->kind != MCP_SERVER_HTTP)
			continue;
		policy_route(policy, server->host, server->port, name);
		text = endpoint_text(name);
		if (name->port == port && !table_has(&self->names, text) &&
		    may_look_up(policy, server))
			return true;
	}
	return false;
}
