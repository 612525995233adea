#include "core/supervisor/connection_plan.h"

#include <stdio.h>

#include "core/policy/host.h"
#include "core/supervisor/mcp_hosts.h"

void connection_plan_add_mcp(struct connection_plan *plan)
{
	plan->has_mcp = plan->inspect = plan->http_only = true;
	plan->opaque = plan->for_logins_only = false;
}

/* Loopback has several names. Sets `at` to the one under which `hosts` lists its port. */
static bool find_loopback(const struct strlist *hosts, struct endpoint *at)
{
	for (size_t i = 0; i < hosts->count; i++) {
		struct endpoint listed;
		struct error ignored;

		if (endpoint_parse(&listed, hosts->items[i], false, &ignored) == 0 &&
		    listed.port == at->port && host_is_loopback(listed.host)) {
			*at = listed;
			return true;
		}
	}
	return false;
}

/* Returns whether a model provider is behind the forwarded port, whose traffic is then parsed. */
static bool name_forwarded(const struct gateway_keys *keys, struct endpoint *at)
{
	bool is_named = find_loopback(&keys->cleartext, at);

	for (size_t i = 0; !is_named && i < keys->credential_count; i++)
		is_named = find_loopback(&keys->credentials[i].hosts, at);
	for (size_t i = 0; !is_named && i < keys->logins.count; i++)
		is_named = find_loopback(&keys->logins.items[i].hosts, at);
	return is_named;
}

static bool gets_registry_token(const struct keyring *keyring, const struct endpoint *server)
{
	const struct credential_list *list = &keyring->credentials;

	array_foreach(const struct credential, item, list->items, list->count)
		if (item->scopes.count && hosts_match(&item->hosts, server->host, server->port))
			return true;
	return false;
}

void connection_plan_make(struct connection_plan *plan, const struct plan_sources *from,
			  const struct action *action)
{
	const char *host = plan->allowed.host;

	snprintf(plan->allowed.host, sizeof(plan->allowed.host), "%s", action->net.host);
	plan->allowed.port = action->net.port;
	plan->opaque = action->net.is_forwarded && !name_forwarded(from->keys, &plan->allowed);
	plan->is_cleartext = hosts_match(&from->keys->cleartext, host, action->net.port);
	plan->inspect =
		credentials_have_host(&from->keyring->credentials, host, action->net.port) ||
		logins_have_host(from->logins, host, action->net.port) ||
		hosts_match(&from->keys->inspect, action->net.host, action->net.port);
	plan->for_logins_only = !plan->inspect && logins_may_start(from->logins, action);
	plan->inspect |= plan->for_logins_only;
	plan->http_only =
		policy_judges_requests(from->policy, action->net.host, action->net.port) ||
		gets_registry_token(from->keyring, &plan->allowed);
	plan->is_in_jail =
		action->net.is_forwarded && !ports_have(&from->keys->forward, action->net.port);
	if (mcp_hosts_have(from->mcp_servers, &plan->allowed))
		connection_plan_add_mcp(plan);
}
