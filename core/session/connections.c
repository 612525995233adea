#include "core/session/connections.h"

#include <poll.h>
#include <stdio.h>

#include "core/base/loop.h"
#include "core/gateway/dial.h"
#include "core/gateway/divert.h"
#include "core/gateway/gateway.h"
#include "core/gateway/names.h"
#include "core/session/gate.h"

#define UNFINISHED_MAX 4096
#define DRAIN_MS 1000
#define HTTP_FORBIDDEN 403
#define HTTP_BAD_GATEWAY 502

struct connections {
	struct supervisor *supervisor;
	struct gateway gateway;
	struct event *reports;
	struct workers *resolvers;
	struct names names;
	struct table relayed; /* The endpoint of each connection that the gateway has, by seq. */
	size_t unfinished;
};

struct connection {
	struct request request;
	struct connections *all;
	int client;
	int64_t seq;
	struct decision decision;
	struct dial dial;
	bool named; /* A profile or the user chose the very address. */
};

static void finish(struct connection *connection)
{
	connection->all->unfinished--;
	close_fd(&connection->client);
	close_fd(&connection->dial.socket);
	decision_free(&connection->decision);
	trap_free(connection->request.trap);
	free(connection);
}

static void turn_away(struct connection *connection, int status, const char *why)
{
	struct gateway_order order = { .kind = ORDER_REFUSE, .status = status };

	snprintf(order.text, sizeof(order.text), "%s", why);
	gateway_send(&connection->all->gateway, &order, &connection->client, 1);
	finish(connection);
}

static int64_t record(const struct connection *connection, const struct decision *decision,
		      const char *problem)
{
	json_t *fields = supervisor_action_fields(&connection->request.trap->action, decision);

	field_set_text(fields, "error", problem);
	return supervisor_record(connection->all->supervisor, "connect", fields);
}

static void deny(struct connection *connection, const struct decision *decision)
{
	scoped_free char *why = action_refusal(&connection->request.trap->action, decision);

	record(connection, decision, NULL);
	trap_explain(connection->request.trap, decision);
	turn_away(connection, HTTP_FORBIDDEN, why);
}

static void unreachable(struct connection *connection)
{
	const struct action *action = &connection->request.trap->action;
	scoped_free char *why = xasprintf("fumehood: cannot reach %s:%d: %s", action->host,
					  action->port, connection->dial.problem);

	turn_away(connection, HTTP_BAD_GATEWAY, why);
}

static json_t *traffic_fields(const char *host, int port, int64_t seq)
{
	return json_pack("{ss si sI}", "host", host, "port", port, "connection", (json_int_t)seq);
}

static void on_dialled(void *context)
{
	struct connection *connection = context;
	const struct action *action = &connection->request.trap->action;
	const struct gateway_order order = { .kind = ORDER_RELAY, .id = (uint64_t)connection->seq };
	struct endpoint *endpoint;

	if (connection->dial.socket < 0) {
		json_t *fields = traffic_fields(action->host, action->port, connection->seq);

		field_set_text(fields, "error", connection->dial.problem);
		supervisor_record(connection->all->supervisor, "traffic", fields);
		unreachable(connection);
		return;
	}
	if (gateway_send(&connection->all->gateway, &order,
			 (int[]){ connection->client, connection->dial.socket }, 2) == 0) {
		endpoint = xcalloc(1, sizeof(*endpoint));
		snprintf(endpoint->host, sizeof(endpoint->host), "%s", action->host);
		endpoint->port = action->port;
		table_put(&connection->all->relayed, NUMBER_KEY(order.id), endpoint);
	}
	finish(connection);
}

static void on_resolved(void *context)
{
	struct connection *connection = context;
	const struct supervisor *supervisor = connection->all->supervisor;
	struct dial *dial = &connection->dial;
	scoped_free char *objection = NULL;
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
	else if (!kept)
		unreachable(connection);
	else
		dial_connect(dial, supervisor->loop, on_dialled, connection);
}

static void settle(struct request *request, const struct decision *decision)
{
	struct connection *connection = (struct connection *)request;
	const struct action *action = &request->trap->action;
	struct in6_addr literal;

	if (decision->verdict != VERDICT_ALLOW) {
		deny(connection, decision);
		return;
	}
	connection->decision = decision_copy(decision);
	connection->named = policy_route(&request->supervisor->policy, action->host, action->port,
					 &connection->dial.to) ||
			    (decision->by == BY_USER && address_parse(&literal, action->host));
	dial_resolve(&connection->dial, connection->all->resolvers, on_resolved, connection);
}

/* A client that has only finished sending still waits for its reply. */
static bool is_alive(const struct request *request)
{
	struct pollfd state = { ((const struct connection *)request)->client, POLLRDHUP, 0 };

	return poll(&state, 1, 0) == 0 ||
	       (state.revents == POLLRDHUP && trap_has_process(request->trap));
}

void connections_submit(struct connections *all, struct trap *trap)
{
	struct supervisor *supervisor = all->supervisor;
	struct connection *connection;
	char host[HOST_MAX + 1];
	int code = ENETDOWN, client = -1;

	if (all->unfinished >= UNFINISHED_MAX)
		code = EAGAIN;
	else if (all->reports)
		client = divert_socket(trap->socket, supervisor->jail.fds[JAIL_LISTENER], &code);
	close_fd(&trap->socket);
	trap_return(trap, code);
	if (client < 0) {
		trap_free(trap);
		return;
	}
	names_host(&all->names, &trap->address, host);
	trap->action.host = xstrdup(host);
	connection = xcalloc(1, sizeof(*connection));
	*connection = (struct connection){
		.request = { NULL, supervisor, trap, is_alive, settle },
		.all = all,
		.client = client,
		.dial.socket = -1,
	};
	all->unfinished++;
	gate_submit(supervisor->gate, &connection->request);
}

static void answer_lookup(struct connections *all, const struct gateway_report *report)
{
	struct gateway_order order = { .kind = ORDER_ANSWER, .id = report->id };
	char host[HOST_MAX + 1];
	bool is_new = false;

	if (host_normalise(host, report->text))
		order.address = names_assign(&all->names, host, &is_new);
	if (is_new)
		supervisor_record(all->supervisor, "dns", json_pack("{ss}", "host", host));
	gateway_send(&all->gateway, &order, NULL, 0);
}

static void take_report(struct connections *all, const struct gateway_report *report)
{
	const struct endpoint *endpoint = table_get(&all->relayed, NUMBER_KEY(report->id));

	if (report->kind == REPORT_LOOKUP) {
		answer_lookup(all, report);
		return;
	}
	if (endpoint && (report->sent || report->received)) {
		json_t *fields =
			traffic_fields(endpoint->host, endpoint->port, (int64_t)report->id);

		field_set_number(fields, "sent", (int64_t)report->sent);
		field_set_number(fields, "received", (int64_t)report->received);
		supervisor_record(all->supervisor, "traffic", fields);
	}
	if (report->kind == REPORT_CLOSED)
		free(table_remove(&all->relayed, NUMBER_KEY(report->id)));
}

static void on_report(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct connections *all = context;
	struct gateway_report report;
	int got = gateway_receive(&all->gateway, &report, 0);

	if (got > 0)
		take_report(all, &report);
	if (got >= 0)
		return;
	loop_drop(&all->reports);
	gateway_close(&all->gateway);
	supervisor_alert(all->supervisor, "gateway", "high",
			 "the gateway died, so the network is closed; stop and resume the session "
			 "to open it");
}

int connections_open(struct connections **out, struct supervisor *supervisor, struct error *err)
{
	struct connections *all = *out = xcalloc(1, sizeof(*all));

	all->supervisor = supervisor;
	if (gateway_start(&all->gateway, supervisor->jail.fds[JAIL_DNS], err) < 0)
		return -1;
	close_fd(&supervisor->jail.fds[JAIL_DNS]);
	all->reports = loop_on_readable(supervisor->loop, all->gateway.channel, on_report, all);
	/* Threads of their own, so that a slow resolver cannot hold up writes. */
	return workers_new(&all->resolvers, supervisor->loop, 16, err);
}

void connections_close(struct connections *all)
{
	struct gateway_report report;

	loop_drop(&all->reports);
	if (all->relayed.count) {
		gateway_drain(&all->gateway);
		while (gateway_receive(&all->gateway, &report, DRAIN_MS) > 0)
			take_report(all, &report);
	}
	gateway_close(&all->gateway);
}
