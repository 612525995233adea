#include "core/supervisor/connections.h"

#include <poll.h>
#include <stdio.h>

#include "core/supervisor/alerts.h"
#include "core/supervisor/approvals.h"
#include "core/supervisor/dial.h"
#include "core/supervisor/divert.h"
#include "core/supervisor/gateway_events.h"
#include "core/supervisor/logins.h"

struct connection {
	struct trap *trap;
	struct network *all;
	int client;
	int64_t seq;
	struct decision decision;
	struct dial dial;
	struct connection_plan plan;
	bool named; /* A profile or the user chose the very address. */
};

static void finish(struct connection *connection)
{
	connection->all->unfinished--;
	close_fd(&connection->client);
	close_fd(&connection->dial.socket);
	decision_free(&connection->decision);
	trap_free(connection->trap);
	free(connection);
}

static void turn_away(struct connection *connection, int status, const char *why)
{
	struct gateway_order order = { .kind = ORDER_REFUSE, .status = status };

	snprintf(order.text, sizeof(order.text), "%s", why);
	gateway_send(connection->all->gateway, &order, &connection->client, 1);
	finish(connection);
}

static int64_t record(const struct connection *connection, const struct decision *decision,
		      const char *problem)
{
	struct journal_event event = journal_event_of_action(&connection->trap->action, decision);

	event.connect.error = problem;
	return recorder_add(connection->all->supervisor->recorder, &event);
}

static void deny(struct connection *connection, const struct decision *decision)
{
	scoped_free char *why = action_refusal(&connection->trap->action, decision);

	record(connection, decision, NULL);
	trap_explain(connection->trap, decision);
	turn_away(connection, HTTP_FORBIDDEN, why);
}

static void unreachable(struct connection *connection)
{
	const struct action *action = &connection->trap->action;
	const struct endpoint *proxy = connection->plan.proxy ? &connection->dial.to : NULL;
	scoped_free char *why =
		xasprintf("fumehood: cannot reach %s%s:%d: %s", proxy ? "the host's proxy at " : "",
			  proxy ? proxy->host : action->net.host,
			  proxy ? proxy->port : action->net.port, connection->dial.problem);
	const char *problem = why + strlen("fumehood: ");

	/* Once, since a client may be waiting for its server to come up. */
	if (recorder_is_first(connection->all->supervisor->recorder, why)) {
		trap_tell(connection->trap, problem);
		if (proxy)
			alerts_raise(connection->all->supervisor->alerts,
				     &ALERT_OF_FAILURE("proxy", SEVERITY_MEDIUM, problem));
	}
	turn_away(connection, HTTP_BAD_GATEWAY, why);
}

static void on_dialled(void *context)
{
	struct connection *connection = context;

	if (connection->dial.socket < 0) {
		const struct network_action *net = &connection->trap->action.net;

		recorder_add(
			connection->all->supervisor->recorder,
			EVENT_OF(EVENT_TRAFFIC, .traffic = { net->host, net->port, connection->seq,
							     .error = connection->dial.problem }));
		unreachable(connection);
		return;
	}
	connection->trap->action.covered = !connection->decision.per_request;
	gateway_events_open(connection->all, connection->seq, connection->trap, &connection->plan,
			    (int[]){ connection->client, connection->dial.socket });
	finish(connection);
}

static void on_resolved(void *context)
{
	struct connection *connection = context;
	const struct supervisor *supervisor = connection->all->supervisor;
	struct dial *dial = &connection->dial;
	scoped_free char *objection = NULL;
	uint64_t halts = alerts_count_interruptions(supervisor->alerts);
	size_t kept = 0;

	for (size_t i = 0; i < dial->count; i++) {
		char *why = policy_check_address(&supervisor->policy, &dial->addresses[i],
						 dial->to.port, connection->named);

		if (!why) {
			dial->addresses[kept++] = dial->addresses[i];
			continue;
		}
		free(objection);
		objection = why;
	}
	dial->count = kept;
	if (!kept && objection) {
		deny(connection,
		     &(struct decision){ .why = objection, .prompt = connection->decision.prompt });
		return;
	}
	connection->seq = record(connection, &connection->decision, kept ? NULL : dial->problem);
	if (connection->seq < 0)
		finish(connection);
	else if (alerts_count_interruptions(supervisor->alerts) >
		 halts) /* What it has sent already would leave a frozen jail. */
		turn_away(connection, HTTP_FORBIDDEN,
			  "fumehood: this connection raised an alert, and was cut");
	else if (!kept)
		unreachable(connection);
	else
		dial_connect(dial, supervisor->loop, on_dialled, connection);
}

/* A forwarded port has several names. Gives `at` the one under which the hosts list its port. */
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

/* Returns whether a provider is behind the port, so that its traffic has to be read. */
static bool name_forwarded(const struct gateway_keys *keys, struct endpoint *at)
{
	bool is_named = find_loopback(&keys->cleartext, at);

	for (size_t i = 0; !is_named && i < keys->credential_count; i++)
		is_named = find_loopback(&keys->credentials[i].hosts, at);
	for (size_t i = 0; !is_named && i < keys->logins.count; i++)
		is_named = find_loopback(&keys->logins.items[i].hosts, at);
	return is_named;
}

static void make_plan(struct connection *connection)
{
	const struct network *all = connection->all;
	const struct action *action = &connection->trap->action;
	struct connection_plan *plan = &connection->plan;
	const char *host = plan->allowed.host;

	snprintf(plan->allowed.host, sizeof(plan->allowed.host), "%s", action->net.host);
	plan->allowed.port = action->net.port;
	plan->opaque = action->net.is_forwarded && !name_forwarded(&all->keys, &plan->allowed);
	for (size_t i = 0; i < all->keyring.credentials.count; i++)
		if (hosts_match(&all->keyring.credentials.items[i].hosts, host, action->net.port))
			plan->credentials |= 1U << i;
	plan->is_cleartext = hosts_match(&all->keys.cleartext, host, action->net.port);
	plan->inspect = plan->credentials ||
			logins_have_host(all->logins, host, action->net.port) ||
			hosts_match(&all->keys.inspect, action->net.host, action->net.port);
	plan->for_logins_only = !plan->inspect && logins_may_start(all->logins, action);
	plan->inspect |= plan->for_logins_only;
	plan->http_only = policy_judges_requests(&all->supervisor->policy, action->net.host,
						 action->net.port);
}

/* The proxy resolves names itself, so only an address can be checked here. */
static char *go_by_proxy(struct connection *connection, int index)
{
	const struct endpoint beyond = connection->dial.to;
	const struct policy *policy = &connection->all->supervisor->policy;
	struct in6_addr address = in6addr_loopback;
	bool can_check = address_parse(&address, beyond.host) ||
			 text_equal(beyond.host, "localhost") ||
			 text_ends(beyond.host, ".localhost");

	connection->plan.proxy = index + 1;
	connection->plan.proxy_target = beyond;
	connection->dial.to = connection->all->proxies.items[index].at;
	return can_check ? policy_check_address(policy, &address, beyond.port, connection->named)
			 : NULL;
}

static void settle(void *context, const struct decision *decision)
{
	struct connection *connection = context;
	const struct action *action = &connection->trap->action;
	struct dial *dial = &connection->dial;
	scoped_free char *objection = NULL;
	struct in6_addr literal;
	int proxy;

	if (decision->verdict != VERDICT_ALLOW) {
		deny(connection, decision);
		return;
	}
	connection->decision = decision_copy(decision);
	make_plan(connection);
	if (action->net.is_forwarded) {
		*dial = (struct dial){ .to.port = action->net.port,
				       .addresses = { address_from_ipv4(INADDR_LOOPBACK),
						      in6addr_loopback },
				       .count = 2,
				       .socket = -1 };
		connection->named = true;
		on_resolved(connection);
		return;
	}
	connection->named = policy_route(&connection->all->supervisor->policy, action->net.host,
					 action->net.port, &dial->to) ||
			    (decision->by == BY_USER && address_parse(&literal, action->net.host));
	proxy = proxies_choose(&connection->all->proxies, &dial->to);
	objection = proxy < 0 ? NULL : go_by_proxy(connection, proxy);
	connection->named |= proxy >= 0;
	if (objection)
		deny(connection,
		     &(struct decision){ .why = objection, .prompt = decision->prompt });
	else
		dial_resolve(dial, connection->all->resolvers, on_resolved, connection);
}

/* A client that has only finished sending still waits for its reply. */
static bool is_alive(void *context)
{
	const struct connection *connection = context;
	struct pollfd state = { connection->client, POLLRDHUP, 0 };

	return poll(&state, 1, 0) == 0 ||
	       (state.revents == POLLRDHUP && trap_has_process(connection->trap));
}

static const struct decision no_udp = { .why = "only TCP leaves the jail" };

void connections_note_datagram(struct network *all, const struct action *action)
{
	const struct journal_event event = journal_event_of_action(action, &no_udp);
	scoped_buffer key = { 0 };

	action_add_subject(&key, action);
	if (recorder_is_first(all->supervisor->recorder, key.data))
		recorder_add(all->supervisor->recorder, &event);
}

/* Returns our end of the connection, or -1. `code` is what the call is to return. */
static int take_over(struct network *all, struct trap *trap, int *code)
{
	int client = -1;

	*code = ENETDOWN;

	if (trap->action.net.protocol == PROTOCOL_UDP) {
		connections_note_datagram(all, &trap->action);
		trap_explain(trap, &no_udp);
		*code = EPERM;
	} else if (all->unfinished + all->connections.count >= NETWORK_CONNECTIONS_MAX) {
		const struct decision full = { .why = "4,096 connections are open already" };

		if (recorder_is_first(all->supervisor->recorder, full.why))
			alerts_raise(all->supervisor->alerts,
				     &ALERT_OF_FAILURE("limit", SEVERITY_MEDIUM, full.why));
		trap_explain(trap, &full);
		*code = ECONNREFUSED;
	} else if (gateway_get_state(all->gateway) == GATEWAY_RUNNING) {
		client = divert_socket(trap->socket, all->supervisor->sandbox->listener, code);
	} else {
		trap_tell(trap, "the network is closed, since the gateway has died");
	}
	close_fd(&trap->socket);
	return client;
}

void connections_submit(struct network *all, struct trap *trap)
{
	struct connection *connection;
	char host[HOST_MAX + 1] = "localhost";
	const struct trap call = { .sandbox = trap->sandbox, .id = trap->id };
	int client, code;

	if (!trap->action.net.is_forwarded)
		host_names_lookup(&all->names, &trap->address, host);
	trap->action.net.host = xstrdup(host);
	client = take_over(all, trap, &code);
	if (client < 0) {
		trap_return(trap, code);
		trap_free(trap);
		return;
	}
	connection = xcalloc(1, sizeof(*connection));
	*connection = (struct connection){
		.trap = trap,
		.all = all,
		.client = client,
		.dial.socket = -1,
	};
	all->unfinished++;
	/* The caller would take our core, so what needs no waiting is done before it goes on. */
	approvals_submit(all->supervisor->approvals,
			 (struct approval_request){ &trap->action, trap->context.line, is_alive,
						    settle, connection });
	trap_return(&call, code);
}
