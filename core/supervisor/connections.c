#include "core/supervisor/connections.h"

#include <poll.h>
#include <stdio.h>
#include <string.h>

#include "core/policy/host.h"
#include "core/supervisor/connection_plan.h"
#include "core/supervisor/dial.h"
#include "core/supervisor/lookups.h"
#include "core/supervisor/mcp_hosts.h"
#include "core/util/file.h"
#include "core/util/worker.h"

#define RESOLVER_THREADS 16

struct connections {
	struct connections_spec spec;
	struct workers *resolvers; /* A slow resolver must not hold up the threads for writes. */
	struct host_names names;
	struct lookups *lookups;
	struct mcp_addresses mcp_addresses;
	size_t pending_count;
};

/* A connection that the gateway does not have yet. */
struct pending_connection {
	struct trap *trap;
	struct connections *owner;
	int client;
	int64_t seq;
	struct decision decision;
	struct dial dial;
	struct connection_plan plan;
	bool is_explicit;	  /* A profile or the user chose this exact address. */
	struct action to_address; /* The question about its name's private address, if any. */
	void (*proceed)(void *connection); /* What follows if that is allowed. */
};

int connections_open(struct connections **out, struct connections_spec spec, struct error *err)
{
	struct connections *self = *out = xcalloc(1, sizeof(*self));

	self->spec = spec;
	self->names.range = (uint32_t)policy_number(spec.policy, KEY_PLACEHOLDERS, 0);
	if (workers_new(&self->resolvers, spec.loop, RESOLVER_THREADS, err) < 0)
		return -1;
	self->lookups = lookups_new(
		(struct lookups_spec){ spec.policy, &self->names, self->resolvers, spec.gateway,
				       spec.approvals, spec.recorder, spec.alerts });
	return 0;
}

size_t connections_count(const struct connections *self)
{
	return self->pending_count + gateway_events_count(self->spec.events);
}

void connections_answer_lookup(struct connections *self, const struct gateway_report *report)
{
	lookups_answer(self->lookups, report);
}

static void finish(struct pending_connection *connection)
{
	connection->owner->pending_count--;
	close_fd(&connection->client);
	close_fd(&connection->dial.socket);
	decision_free(&connection->decision);
	action_free(&connection->to_address);
	trap_free(connection->trap);
	free(connection);
}

static void refuse(struct pending_connection *connection, int status, const char *why)
{
	struct gateway_order order = { .kind = ORDER_REFUSE, .status = status };

	snprintf(order.text, sizeof(order.text), "%s", why);
	gateway_send(connection->owner->spec.gateway, &order, &connection->client, 1);
	finish(connection);
}

static int64_t record(const struct pending_connection *connection, const struct decision *decision,
		      const char *problem)
{
	struct journal_event event = journal_event_of_action(&connection->trap->action, decision);

	event.connect.error = problem;
	return recorder_add(connection->owner->spec.recorder, &event);
}

static void deny(struct pending_connection *connection, const struct decision *decision)
{
	scoped_free char *why = action_refusal(&connection->trap->action, decision);

	record(connection, decision, NULL);
	trap_explain(connection->trap, decision);
	refuse(connection, HTTP_FORBIDDEN, why);
}

static void refuse_unreachable(struct pending_connection *connection)
{
	const struct action *action = &connection->trap->action;
	const struct endpoint *proxy = connection->plan.proxy ? &connection->dial.to : NULL;
	scoped_free char *why =
		xasprintf("fumehood: cannot reach %s%s:%d: %s", proxy ? "the host's proxy at " : "",
			  proxy ? proxy->host : action->net.host,
			  proxy ? proxy->port : action->net.port, connection->dial.problem);
	const char *problem = why + strlen("fumehood: ");

	/* This is reported once, because a client may be polling for its server to come up. */
	if (recorder_is_first(connection->owner->spec.recorder, why)) {
		trap_tell(connection->trap, problem);
		if (proxy)
			alerts_raise(connection->owner->spec.alerts,
				     &ALERT_OF_FAILURE("proxy", SEVERITY_MEDIUM, problem));
	}
	refuse(connection, HTTP_BAD_GATEWAY, why);
}

static void on_dialled(void *context)
{
	struct pending_connection *connection = context;

	if (connection->dial.socket < 0) {
		const struct network_action *net = &connection->trap->action.net;

		recorder_add(
			connection->owner->spec.recorder,
			EVENT_OF(EVENT_TRAFFIC, .traffic = { net->host, net->port, connection->seq,
							     .error = connection->dial.problem }));
		refuse_unreachable(connection);
		return;
	}
	connection->trap->action.covered = !connection->decision.per_request;
	gateway_events_open(connection->owner->spec.events, connection->seq, connection->trap,
			    &connection->plan,
			    (int[]){ connection->client, connection->dial.socket });
	finish(connection);
}

static void look_up(void *connection)
{
	dial_look_up(&((struct pending_connection *)connection)->dial);
}

/* A client that has only finished sending still waits for its reply. */
static bool is_alive(void *context)
{
	const struct pending_connection *connection = context;
	struct pollfd state = { connection->client, POLLRDHUP, 0 };

	return poll(&state, 1, 0) == 0 ||
	       (state.revents == POLLRDHUP && trap_has_process(connection->trap));
}

/* The line has the name too, because the user may have allowed that only for this session. */
static char *advise_on_address(const struct pending_connection *connection)
{
	scoped_buffer hosts = { 0 };

	if (!connection->decision.per_request) {
		action_add_subject(&hosts, &connection->trap->action);
		buffer_add_text(&hosts, "\", \"");
	}
	action_add_subject(&hosts, &connection->to_address);
	return xasprintf(
		"it leads to the private address %s; to permit that, add this to a profile: "
		"network: {allow: [\"%s\"]}",
		connection->to_address.net.host, hosts.data);
}

static void on_address_decision(void *context, const struct decision *decision)
{
	struct pending_connection *connection = context;
	struct decision denial = *decision;
	scoped_free char *advice = NULL;

	if (decision->verdict == VERDICT_ALLOW) {
		connection->dial.count =
			address_parse(connection->dial.addresses, connection->to_address.net.host);
		connection->is_explicit = true;
		connection->proceed(connection);
		return;
	}
	if (decision->by == BY_UNATTENDED || decision->by == BY_DEFAULT) {
		advice = advise_on_address(connection);
		denial = (struct decision){ .why = advice, .prompt = connection->decision.prompt };
	}
	deny(connection, &denial);
}

static void ask_about_address(struct pending_connection *connection, const struct in6_addr *address)
{
	struct action *action = &connection->to_address;
	char text[HOST_MAX + 1];

	address_format(text, address);
	*action = action_copy(&connection->trap->action);
	action->net.private_why =
		xasprintf("%s is allowed, but has this private address", action->net.host);
	schema_set_text(&action->net.host, text);
	approvals_submit(connection->owner->spec.approvals,
			 (struct approval_request){ action, connection->trap->context.line,
						    is_alive, on_address_decision, connection });
}

/*
 * Drops the addresses that the policy forbids. If that is all of them, it returns false, and denies
 * the connection or asks about a name's private address. If that is allowed, `proceed` is called.
 */
static bool check_addresses(struct pending_connection *connection, void (*proceed)(void *))
{
	const struct connections_spec *spec = &connection->owner->spec;
	struct dial *dial = &connection->dial;
	scoped_free char *objection = NULL;
	const struct in6_addr *intranet = NULL;
	struct in6_addr literal;
	size_t usable = 0;

	for (size_t i = 0; i < dial->count; i++) {
		char *why = policy_check_address(spec->policy, &dial->addresses[i], dial->to.port,
						 connection->is_explicit);

		if (!why) {
			dial->addresses[usable++] = dial->addresses[i];
			continue;
		}
		free(objection);
		objection = why;
		if (!intranet && address_is_intranet(&dial->addresses[i]))
			intranet = &dial->addresses[i];
	}
	dial->count = usable;
	if (!usable && intranet && !connection->is_explicit &&
	    !address_parse(&literal, dial->to.host)) {
		connection->proceed = proceed;
		ask_about_address(connection, intranet);
		return false;
	}
	if (!usable && objection) {
		deny(connection,
		     &(struct decision){ .why = objection, .prompt = connection->decision.prompt });
		return false;
	}
	return true;
}

/* Under another name an MCP server gets no message. Its maker's other hosts may share its address.
 */
static void compare_with_mcp_servers(struct pending_connection *connection)
{
	struct connections *self = connection->owner;
	const struct network_action *net = &connection->trap->action.net;
	const struct dial *dial = &connection->dial;

	if (connection->plan.proxy || connection->plan.is_in_jail)
		return;
	if (mcp_hosts_may_be_alias(self->spec.mcp_servers, &connection->plan.allowed))
		for (size_t i = 0; i < dial->count; i++)
			connection->plan.is_mcp_alias |= mcp_addresses_have_own(
				&self->mcp_addresses, self->spec.mcp_servers, self->spec.policy,
				&dial->addresses[i], dial->to.port);
	if (mcp_hosts_have(self->spec.mcp_servers, &connection->plan.allowed))
		mcp_addresses_add(&self->mcp_addresses, &dial->to, dial->addresses, dial->count);
	else if (!net->is_own_host && !logins_have_host(self->spec.logins, net->host, net->port) &&
		 mcp_addresses_have(&self->mcp_addresses, dial->addresses, dial->count,
				    dial->to.port))
		connection_plan_add_mcp(&connection->plan);
}

static void on_resolved(void *context)
{
	struct pending_connection *connection = context;
	const struct connections_spec *spec = &connection->owner->spec;
	const struct dial *dial = &connection->dial;
	uint64_t interruptions = alerts_count_interruptions(spec->alerts);

	if (!check_addresses(connection, on_resolved))
		return;
	compare_with_mcp_servers(connection);
	/* If the event raises an alert that pauses the jail, bytes it has already sent must not
	 * leave. */
	connection->seq =
		record(connection, &connection->decision, dial->count ? NULL : dial->problem);
	if (connection->seq < 0)
		finish(connection);
	else if (alerts_count_interruptions(spec->alerts) > interruptions)
		refuse(connection, HTTP_FORBIDDEN,
		       "fumehood: this connection raised an alert, and was cut");
	else if (!dial->count)
		refuse_unreachable(connection);
	else
		dial_connect(&connection->dial, spec->loop,
			     connection->plan.is_in_jail ? connection->trap->sandbox : NULL,
			     on_dialled, connection);
}

static void resolve(struct pending_connection *connection, void (*done)(void *))
{
	struct dial *dial = &connection->dial;

	dial->count = address_parse(&dial->addresses[0], dial->to.host);
	if (dial->count)
		done(connection);
	else
		workers_run(connection->owner->resolvers, look_up, done, connection);
}

static const struct proxy *proxy_of(const struct pending_connection *connection)
{
	return &connection->owner->spec.proxies->items[connection->plan.proxy - 1];
}

static void dial_proxy(struct pending_connection *connection)
{
	connection->plan.is_proxy_tls = proxy_of(connection)->kind == PROXY_HTTPS;
	connection->dial = (struct dial){ proxy_of(connection)->at, .socket = -1 };
	connection->is_explicit = true;
	resolve(connection, on_resolved);
}

/* The proxy may lack IPv6. It may also know a name that this machine cannot resolve. */
static void on_target_resolved(void *context)
{
	struct pending_connection *connection = context;
	const struct dial *dial = &connection->dial;
	size_t chosen = 0;

	if (!check_addresses(connection, on_target_resolved))
		return;
	while (chosen < dial->count && !IN6_IS_ADDR_V4MAPPED(&dial->addresses[chosen]))
		chosen++;
	if (dial->count)
		address_format(connection->plan.proxy_target.host,
			       &dial->addresses[chosen < dial->count ? chosen : 0]);
	dial_proxy(connection);
}

/* If the proxy resolves names itself, only an address can be checked here. */
static void route_via_proxy(struct pending_connection *connection, int index)
{
	struct dial *dial = &connection->dial;
	const char *host = dial->to.host;

	connection->plan.proxy = index + 1;
	connection->plan.proxy_target = dial->to;
	if (proxy_of(connection)->kind == PROXY_SOCKS5) {
		resolve(connection, on_target_resolved);
		return;
	}
	dial->addresses[0] = in6addr_loopback;
	dial->count = text_equal(host, "localhost") || text_ends(host, ".localhost") ||
		      address_parse(&dial->addresses[0], host);
	if (check_addresses(connection, on_target_resolved))
		dial_proxy(connection);
}

static void dial_server(struct pending_connection *connection)
{
	const struct action *action = &connection->trap->action;
	struct dial *dial = &connection->dial;
	struct in6_addr literal;
	int proxy;

	*dial = (struct dial){ .socket = -1 };
	connection->is_explicit =
		policy_route(connection->owner->spec.policy, action->net.host, action->net.port,
			     &dial->to) ||
		((connection->decision.by == BY_USER || connection->decision.by == BY_APPROVER) &&
		 address_parse(&literal, action->net.host));
	proxy = proxies_choose(connection->owner->spec.proxies, &dial->to);
	if (proxy < 0)
		resolve(connection, on_resolved);
	else
		route_via_proxy(connection, proxy);
}

/* An address may be that of an MCP server, so the servers' names are resolved first, one by one. */
static void resolve_mcp_servers(void *context)
{
	struct pending_connection *connection = context;
	struct connections *self = connection->owner;
	const struct network_action *net = &connection->trap->action.net;
	struct dial *dial = &connection->dial;
	struct in6_addr literal;

	if (*dial->to.host)
		mcp_addresses_add(&self->mcp_addresses, &dial->to, dial->addresses, dial->count);
	if (mcp_addresses_find_missing(&self->mcp_addresses, self->spec.mcp_servers,
				       self->spec.policy, net->port, &dial->to)) {
		resolve(connection, resolve_mcp_servers);
		return;
	}
	if (address_parse(&literal, net->host) &&
	    mcp_addresses_have(&self->mcp_addresses, &literal, 1, net->port))
		connection_plan_add_mcp(&connection->plan);
	dial_server(connection);
}

static void on_decision(void *context, const struct decision *decision)
{
	static const struct decision inside = { VERDICT_ALLOW, .by = BY_COVER };
	struct pending_connection *connection = context;
	const struct action *action = &connection->trap->action;
	const struct connections_spec *spec = &connection->owner->spec;
	const struct plan_sources sources = { spec->policy, spec->keys, spec->keyring, spec->logins,
					      spec->mcp_servers };
	struct in6_addr literal;

	if (decision->verdict != VERDICT_ALLOW) {
		deny(connection, decision);
		return;
	}
	connection_plan_make(&connection->plan, &sources, action);
	connection->decision = decision_copy(connection->plan.is_in_jail ? &inside : decision);
	if (action->net.is_forwarded) {
		connection->dial = (struct dial){ .to.port = action->net.port,
						  .addresses = { address_from_ipv4(INADDR_LOOPBACK),
								 in6addr_loopback },
						  .count = 2,
						  .socket = -1 };
		connection->is_explicit = true;
		on_resolved(connection);
	} else if (address_parse(&literal, action->net.host) ||
		   mcp_hosts_may_be_alias(connection->owner->spec.mcp_servers,
					  &connection->plan.allowed)) {
		resolve_mcp_servers(connection);
	} else {
		dial_server(connection);
	}
}

static const struct decision no_udp = { .why = "only TCP leaves the jail" };
static const struct decision no_ping = { .why = "only TCP leaves the jail, so test the host with "
						"curl or nc; ping reaches only localhost" };

static const struct decision *datagram_denial(const struct action *action)
{
	return action->net.protocol == PROTOCOL_ICMP ? &no_ping : &no_udp;
}

/* Each destination is recorded once. */
static void record_denial(struct connections *self, const struct action *action)
{
	const struct journal_event event = journal_event_of_action(action, datagram_denial(action));
	scoped_buffer key = { 0 };

	action_add_subject(&key, action);
	if (recorder_is_first(self->spec.recorder, key.data))
		recorder_add(self->spec.recorder, &event);
}

void connections_record_datagram(struct connections *self, const struct gateway_report *report)
{
	const struct in6_addr address = address_from_ipv4((uint32_t)report->id);
	char host[HOST_MAX + 1];

	host_names_lookup(&self->names, &address, host);
	record_denial(self, &(struct action){ .type = ACTION_CONNECT,
					      .net.host = host,
					      .net.port = report->status,
					      .net.protocol = PROTOCOL_UDP });
}

/* Returns our end of the connection, or -1. `code` is the result for the jail's call. */
static int accept_connection(struct connections *self, struct trap *trap, int *code)
{
	int client = -1;

	*code = ENETDOWN;
	if (trap->action.net.protocol != PROTOCOL_TCP) {
		record_denial(self, &trap->action);
		trap_explain(trap, datagram_denial(&trap->action));
		*code = EPERM;
	} else if (connections_count(self) >= CONNECTIONS_MAX) {
		const struct decision full = { .why = "4,096 connections are open already" };

		if (recorder_is_first(self->spec.recorder, full.why))
			alerts_raise(self->spec.alerts,
				     &ALERT_OF_FAILURE("limit", SEVERITY_MEDIUM, full.why));
		trap_explain(trap, &full);
		*code = ECONNREFUSED;
	} else if (gateway_get_state(self->spec.gateway) == GATEWAY_RUNNING) {
		client = trap_accept(trap, code);
	} else {
		trap_tell(trap, "the network is closed, since the gateway has died");
	}
	return client;
}

void connections_submit(struct connections *self, struct trap *trap)
{
	struct pending_connection *connection;
	char host[HOST_MAX + 1] = "localhost";
	const struct trap call = { .sandbox = trap->sandbox, .id = trap->id };
	int client, code;

	if (trap->action.net.protocol == PROTOCOL_DNS) {
		lookups_admit(self->lookups, trap);
		return;
	}
	if (!trap->action.net.is_forwarded)
		host_names_lookup(&self->names, &trap->address, host);
	trap->action.net.host = xstrdup(host);
	client = accept_connection(self, trap, &code);
	if (client < 0) {
		trap_return(trap, code);
		trap_free(trap);
		return;
	}
	connection = xcalloc(1, sizeof(*connection));
	*connection = (struct pending_connection){
		.trap = trap,
		.owner = self,
		.client = client,
		.dial.socket = -1,
	};
	self->pending_count++;
	/* The jail's thread would take over this CPU, so it is released after the submission. */
	approvals_submit(self->spec.approvals,
			 (struct approval_request){ &trap->action, trap->context.line, is_alive,
						    on_decision, connection });
	trap_return(&call, code);
}
