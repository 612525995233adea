#include "core/supervisor/gateway_events.h"

#include <stdio.h>

#include "core/event/status.h"
#include "core/policy/assistant.h"
#include "core/secrets/known_values.h"
#include "core/supervisor/decoys.h"
#include "core/supervisor/mcp_hosts.h"
#include "core/supervisor/passed_secrets.h"
#include "core/supervisor/redial.h"
#include "core/supervisor/workspace_helper.h"
#include "core/util/clock.h"
#include "core/util/table.h"

#define NAMES_PER_EVENT_MAX 300
#define MODEL_SERVERS_MAX 64

struct gateway_events {
	struct gateway_events_spec spec;
	struct table connections;
	struct table model_servers; /* Where the assistant has held a conversation. */
	bool assistant_trusts_ca;   /* The assistant has sent a request over inspected TLS. */
	char *task;		    /* From the user's first prompt in this run. */
};

/* Each stream of an HTTP/2 connection has one of these too, since it has a request of its own. */
struct open_connection {
	struct gateway_events *owner;
	int64_t seq;
	struct trap *trap;     /* Its action is the connect, and later the latest request. */
	struct trap *question; /* The request or leak that waits for its verdict, or NULL. */
	bool has_next_question;
	bool is_closed; /* It is freed as soon as no question waits. */
	struct upstream_route route;
	int64_t allowed_at;	 /* When its latest request was allowed. */
	struct strlist injected; /* The credentials that go with the next request. */
	int request_flags;	 /* The latest request's values of enum question_flag. */
	bool is_to_own_model;
	bool awaits_model; /* It has sent a request to a model, and the reply has not ended. */
	bool masks_all;	   /* The user has chosen to mask the secrets of the current request. */
	struct journal_event *unanswered; /* The event of a request that has no status yet. */
	int32_t stream;			  /* 0 for the connection itself. */
	struct table streams;
};

struct gateway_events *gateway_events_new(struct gateway_events_spec spec)
{
	struct gateway_events *self = xcalloc(1, sizeof(*self));

	self->spec = spec;
	return self;
}

size_t gateway_events_count(const struct gateway_events *self)
{
	return self->connections.count;
}

const struct action *gateway_events_origin(const struct gateway_events *self, uint64_t id)
{
	const struct open_connection *connection = table_get(&self->connections, NUMBER_KEY(id));

	return connection ? &connection->trap->action : NULL;
}

static bool any_awaits_model(const struct table *connections)
{
	table_foreach(entry, connections) {
		const struct open_connection *connection = entry->value;

		if (connection->awaits_model || any_awaits_model(&connection->streams))
			return true;
	}
	return false;
}

bool gateway_events_await_model(const struct gateway_events *self)
{
	return any_awaits_model(&self->connections);
}

const char *gateway_events_task(const struct gateway_events *self)
{
	return self->task;
}

/* An HTTP/2 stream closes with its reply. A WebSocket has no requests, but only turns. */
static void follow_model(struct open_connection *connection, const struct gateway_report *report)
{
	bool is_question = report->turn.role == TURN_PROMPT || report->turn.role == TURN_RESULT;

	if (report->kind == REPORT_REQUEST)
		connection->awaits_model =
			report->status & QUESTION_TO_MODEL && text_equal(report->name, "POST");
	else if (report->kind == REPORT_TURN)
		connection->awaits_model = is_question && !connection->streams.count;
	else if (report->kind == REPORT_ERROR ||
		 (report->kind == REPORT_RESPONSE && report->status >= 300))
		connection->awaits_model = false;
}

static struct trap *copy_trap(const struct trap *trap)
{
	struct trap *copy = xcalloc(1, sizeof(*copy));

	*copy = (struct trap){
		.sandbox = trap->sandbox, .pid = trap->pid, .context = trap->context, .socket = -1
	};
	copy->action = action_copy(&trap->action);
	copy->action.net.is_forwarded = false; /* It would allow every request and leak. */
	return copy;
}

void gateway_events_open(struct gateway_events *self, int64_t seq, const struct trap *trap,
			 const struct connection_plan *plan, const int sockets[2])
{
	const struct gateway_order order = { .kind = ORDER_FORWARD,
					     .id = (uint64_t)seq,
					     .plan = *plan };
	struct open_connection *connection;

	self->spec.before_connection(self->spec.context);
	if (gateway_send_connection(self->spec.gateway, &order, sockets) < 0)
		return;
	connection = xcalloc(1, sizeof(*connection));
	*connection = (struct open_connection){ self, seq, copy_trap(trap), .route.plan = *plan };
	if (plan->inspect || plan->is_cleartext)
		getpeername(sockets[1], (struct sockaddr *)&connection->route.address,
			    &(socklen_t){ sizeof(struct sockaddr_storage) });
	table_put(&self->connections, NUMBER_KEY(seq), connection);
}

static void record_request(struct open_connection *connection, int status)
{
	if (!connection->unanswered)
		return;
	connection->unanswered->http.status = status;
	recorder_add(connection->owner->spec.recorder, connection->unanswered);
	journal_event_free(connection->unanswered);
	connection->unanswered = NULL;
}

static void close_connection(void *context)
{
	struct open_connection *connection = context;

	table_free(&connection->streams, close_connection);
	record_request(connection, 0);
	connection->is_closed = true;
	if (connection->question)
		return;
	strlist_free(&connection->injected);
	trap_free(connection->trap);
	free(connection);
}

static bool is_alive(void *context)
{
	const struct open_connection *connection = context;

	return !connection->is_closed && trap_has_process(connection->trap);
}

static void raise_alert(const struct open_connection *connection, const struct action *action,
			struct alert alert)
{
	const struct gateway_events *self = connection->owner;

	alert.events[0] = action->command;
	alert.events[1] = connection->seq;
	alert.rule_type = ACTION_CONNECT;
	alert.rule = alert.severity == SEVERITY_HIGH && !action->net.is_own_host &&
				     !assistant_owns_host(self->spec.policy, action)
			     ? action->net.host
			     : NULL;
	alerts_raise_or_count(self->spec.alerts, &alert);
}

static void alert_leak(const struct open_connection *connection, const struct decision *decision)
{
	const struct action *action = &connection->question->action;
	bool is_allowed = decision->verdict == VERDICT_ALLOW, is_chosen = decision->by == BY_USER;
	scoped_free char *message = xasprintf("a secret (%s) was %s %s", action->net.leak,
					      decision->masks ? "masked on its way to"
					      : is_allowed    ? "let through to"
							      : "stopped on its way to",
					      action->net.host);

	if (decision->masks && !is_chosen &&
	    recorder_is_first(connection->owner->spec.recorder, message))
		trap_tell(connection->question, message);
	raise_alert(connection, action,
		    (struct alert){ action->net.leak_is_decoy ? "decoy" : "leak", message,
				    .severity = decision->masks && !action->net.leak_is_decoy
							? SEVERITY_MEDIUM
							: SEVERITY_HIGH,
				    .cause = action->net.leak_is_decoy && !(is_allowed && is_chosen)
						     ? CAUSE_SUSPECT
					     : decision->masks ? CAUSE_MASKED
					     : is_allowed      ? CAUSE_ALLOWED
							       : CAUSE_BLOCKED });
}

static void add_name(struct strlist *names, const char *name)
{
	if (names->count < NAMES_PER_EVENT_MAX && !strlist_has(names, name))
		strlist_add(names, name);
}

static void start_event(struct open_connection *connection, const struct action *action,
			const struct decision *decision)
{
	struct journal_event *earlier = connection->unanswered;
	struct journal_event event = journal_event_of_action(action, decision);

	event.http = (struct http_event){ .connection = connection->seq };
	if (earlier && decision->verdict == VERDICT_ALLOW)
		event.http.masked = earlier->http.masked;
	connection->unanswered = journal_event_copy(&event);
	journal_event_free(earlier);
}

/* The event keeps the request's own verdict, because a `leak` field would mean that it was sent. */
static void add_mask(struct open_connection *connection, const struct action *action,
		     const struct decision *decision)
{
	if (!connection->unanswered)
		start_event(connection, &connection->trap->action,
			    &(struct decision){ VERDICT_ALLOW, .by = decision->by });
	add_name(&connection->unanswered->http.masked, action->net.leak);
}

/* A request is recorded before the gateway may send it. Its `http` event later adds the status. */
static void record_sending(struct open_connection *connection)
{
	struct http_event *http = &connection->unanswered->http;
	struct journal_event sending;

	if (http->request)
		return;
	if (connection->injected.count)
		schema_set_text(&http->credential, connection->injected.items[0]);
	if (connection->injected.count > 1)
		strlist_extend(&http->credentials, &connection->injected);
	strlist_free(&connection->injected);
	sending = *connection->unanswered;
	sending.type = EVENT_REQUEST;
	http->request = recorder_add(connection->owner->spec.recorder, &sending);
}

/* Updates the gateway's tokens. Returns the broker's socket if it takes the request, or -1. */
static int route_request(struct gateway_events *self, struct open_connection *connection,
			 const struct action *action, struct gateway_order *order)
{
	struct error err;
	int broker = -1;

	connection->allowed_at = clock_now();
	if (connection->route.plan.is_mcp_alias)
		order->mcp = (struct mcp_route){ .is_given = true };
	else if (connection->route.plan.has_mcp)
		order->mcp = mcp_hosts_route(workspace_helper_mcp_servers(self->spec.helper),
					     &connection->route.plan.allowed, action->net.path);
	self->assistant_trusts_ca |=
		action->by_assistant && connection->request_flags & QUESTION_TLS;
	logins_update(self->spec.logins);
	if (logins_divert(self->spec.logins, &connection->route, action, connection->request_flags,
			  &broker, &err) < 0) {
		order->status = HTTP_BAD_GATEWAY;
		snprintf(order->text, sizeof(order->text), "fumehood: %s", err.message);
	}
	return broker;
}

static void on_decision(void *context, const struct decision *decision)
{
	struct open_connection *connection = context;
	struct gateway_events *self = connection->owner;
	struct gateway_order order = { .kind = ORDER_VERDICT,
				       .id = (uint64_t)connection->seq,
				       .stream = connection->stream,
				       .masks = decision->masks };
	const struct action *action = &connection->question->action;
	scoped_fd int broker = -1;

	connection->masks_all |= decision->masks && decision->prompt && decision->by == BY_USER;
	if (decision->masks)
		add_mask(connection, action, decision);
	else
		start_event(connection, action, decision);
	if (action->net.leak)
		alert_leak(connection, decision);
	if (decision->verdict == VERDICT_ALLOW && !connection->has_next_question &&
	    !connection->is_closed)
		record_sending(connection);
	if (decision->verdict != VERDICT_ALLOW || recorder_failure(self->spec.recorder)) {
		scoped_free char *why = action_refusal(action, decision);

		order.status = HTTP_FORBIDDEN;
		snprintf(order.text, sizeof(order.text), "%s", why);
		trap_explain(connection->question, decision);
	} else if (!action->net.leak &&
		   (connection->route.plan.inspect || connection->route.plan.is_cleartext) &&
		   !connection->is_closed) {
		broker = route_request(self, connection, action, &order);
	}
	if (order.status && !connection->is_closed)
		record_request(connection, order.status);
	gateway_send(self->spec.gateway, &order, &broker, broker >= 0);
	trap_free(connection->question);
	connection->question = NULL;
	if (connection->is_closed)
		close_connection(connection);
}

/* A key that was just typed into a login screen is used before the next sync of its file. */
static bool is_login_secret(struct gateway_events *self, const struct open_connection *connection,
			    const struct gateway_report *report)
{
	const struct action *action = &connection->trap->action;

	if (!logins_have_host(self->spec.logins, action->net.host, action->net.port))
		return false;
	workspace_helper_save_files(self->spec.helper);
	return logins_expect(self->spec.logins, action, report->name, report->text);
}

/* A passed variable may be sent even in a header to the model, but not in the conversation. */
static bool is_passed_secret(const struct gateway_events *self, const struct gateway_report *report)
{
	return (!(report->status & QUESTION_TO_MODEL) || report->status & QUESTION_IN_HEAD) &&
	       passed_secrets_have(self->spec.environment, self->spec.redactor, report->name,
				   report->text);
}

/* Where TLS is inspected only for logins, the assistant may send its own keys, as to a cloud. */
static bool is_exempt(const struct open_connection *connection, const struct gateway_report *report)
{
	return connection->route.plan.for_logins_only && report->status & QUESTION_TLS &&
	       !text_starts(report->name, LOGIN_NAME_START) &&
	       !text_starts(report->name, DECOY_NAME_START);
}

/*
 * Whether the latest request goes from the assistant to its model's server. That server also gets
 * the conversation at other paths, such as to count its tokens.
 */
static bool is_to_own_model(struct gateway_events *self, const struct open_connection *connection)
{
	const struct action *action = &connection->trap->action;
	scoped_free char *server = NULL;

	if (!action->by_assistant && !action->net.is_own_host)
		return false;
	server = endpoint_text(&connection->route.plan.allowed);
	if (connection->request_flags & QUESTION_TO_MODEL &&
	    self->model_servers.count < MODEL_SERVERS_MAX)
		table_put(&self->model_servers, server, NULL);
	return table_has(&self->model_servers, server);
}

static void request_verdict(struct gateway_events *self, struct open_connection *connection,
			    const struct gateway_report *report)
{
	struct action *latest = &connection->trap->action;

	if (report->kind == REPORT_LEAK &&
	    (is_exempt(connection, report) || is_login_secret(self, connection, report) ||
	     is_passed_secret(self, report))) {
		if (connection->unanswered && !(report->status & QUESTION_HAS_NEXT))
			record_sending(connection);
		gateway_send(self->spec.gateway,
			     &(struct gateway_order){ .kind = ORDER_VERDICT,
						      .id = report->id,
						      .stream = report->stream },
			     NULL, 0);
		return;
	}
	if (report->kind == REPORT_REQUEST) {
		record_request(connection, 0);
		latest->type = ACTION_HTTP;
		schema_set_text(&latest->net.method, report->name);
		schema_set_text(&latest->net.path, report->text);
		latest->net.path_is_secret = report->status & QUESTION_SECRET_TARGET;
		latest->net.spends_token = report->status & QUESTION_SPENDS_TOKEN;
		connection->request_flags = report->status;
		connection->is_to_own_model = is_to_own_model(self, connection);
	}
	connection->question = copy_trap(connection->trap);
	connection->has_next_question = report->status & QUESTION_HAS_NEXT;
	if (report->kind == REPORT_LEAK) {
		struct action *action = &connection->question->action;

		connection->masks_all &= !(report->status & QUESTION_FIRST_LEAK);
		action->net.leak = xstrdup(report->name);
		action->net.leak_id =
			xasprintf("%.64s %s %d", report->text, latest->net.host, latest->net.port);
		action->net.leak_is_decoy = text_starts(report->name, DECOY_NAME_START);
		action->net.leak_is_unmaskable = report->status & QUESTION_UNMASKABLE;
		action->net.leak_follows_mask = connection->masks_all;
		action->net.is_to_model = report->status & QUESTION_TO_MODEL;
	}
	decoys_poll(self->spec.decoys); /* A decoy that was just read can change the verdict. */
	approvals_submit(self->spec.approvals,
			 (struct approval_request){ &connection->question->action,
						    connection->question->context.line, is_alive,
						    on_decision, connection });
}

static void report_error(struct gateway_events *self, struct open_connection *connection,
			 const struct gateway_report *report)
{
	const struct network_action *net = &connection->trap->action.net;

	record_request(connection, report->status);
	recorder_add(self->spec.recorder,
		     EVENT_OF(EVENT_TRAFFIC, .traffic = { net->host, net->port, connection->seq,
							  .error = report->text }));
	/* An assistant that is known to trust the CA has only dropped a spare connection. */
	if (text_equal(report->name, "inspection") && report->status == HTTP_BAD_GATEWAY &&
	    connection->trap->action.by_assistant && self->assistant_trusts_ca)
		return;
	if (text_equal(report->name, "wrong-name"))
		raise_alert(connection, &connection->trap->action,
			    (struct alert){ "wrong-name", report->text, SEVERITY_HIGH,
					    .cause = CAUSE_BLOCKED });
	else if (recorder_is_first(self->spec.recorder, report->text))
		alerts_raise(self->spec.alerts,
			     &ALERT_OF_FAILURE(text_is_variable(report->name, "-") ? report->name
										   : "protocol",
					       SEVERITY_MEDIUM, report->text));
	if (report->status == HTTP_FORBIDDEN)
		trap_explain(connection->trap, &(struct decision){ .why = report->text });
	else
		trap_tell(connection->trap, report->text);
}

static void alert_misdirected(struct gateway_events *self, const struct open_connection *connection,
			      const char *name)
{
	const struct action *action = &connection->trap->action;
	scoped_free char *message =
		xasprintf("the placeholder of %s was sent to %s:%d, and was not replaced; only the "
			  "hosts that a profile gives it get the real value, over TLS",
			  name, action->net.host, action->net.port);
	scoped_free char *advice =
		credentials_advise(self->spec.credentials, name, &connection->route.plan.allowed,
				   connection->request_flags & QUESTION_TLS);

	/* A client sends a registry's token to the whole host, so this is no sign of an attack. */
	if (advice) {
		if (recorder_is_first(self->spec.recorder, advice)) {
			trap_tell(connection->trap, advice);
			alerts_raise(self->spec.alerts,
				     &ALERT_OF_FAILURE("credential", SEVERITY_LOW, advice));
		}
		return;
	}
	/* An assistant tries its key on each of its maker's hosts, such as for a list of models. */
	if (!action->by_assistant || !assistant_owns_host(self->spec.policy, action) ||
	    !logins_have_host(self->spec.logins, action->net.host, action->net.port))
		raise_alert(connection, action,
			    (struct alert){ "credential", message, SEVERITY_HIGH,
					    .cause = CAUSE_BLOCKED });
}

static void record_turn(struct gateway_events *self, const struct open_connection *connection,
			const struct gateway_report *report)
{
	const struct turn *turn = &report->turn;
	scoped_free char *digest = xstrndup(turn->command.hex, HASH_LENGTH);
	const struct message_event message = {
		.role = turn->role,
		.host = connection->trap->action.net.host,
		.connection = connection->seq,
		.length = (int64_t)turn->length,
		.tool = turn->role == TURN_CALL ? report->name : NULL,
		.suspicion = turn->role == TURN_CALL ? NULL : report->name,
		.digest = digest,
		.text = policy_number(self->spec.policy, KEY_CONVERSATION, false) ? report->text
										  : NULL,
		.input_tokens = { turn->role == TURN_REPLY, (int64_t)turn->input_tokens },
		.output_tokens = { turn->role == TURN_REPLY, (int64_t)turn->output_tokens },
	};

	if (turn->role == TURN_PROMPT && !self->task) {
		scoped_free char *masked =
			redact_text(self->spec.redactor, report->text, REDACT_TEXT);

		self->task = task_from_prompt(masked ?: report->text);
	}
	if ((size_t)turn->role <= TURN_RESULT)
		recorder_add(self->spec.recorder, EVENT_OF(EVENT_MESSAGE, .message = message));
}

/* A stream begins with its first report. Returns NULL if there are too many. */
static struct open_connection *find_stream(struct open_connection *connection, int32_t id)
{
	struct open_connection *stream = table_get(&connection->streams, NUMBER_KEY(id));

	if (stream || connection->streams.count >= STREAMS_MAX)
		return stream;
	stream = xcalloc(1, sizeof(*stream));
	*stream = (struct open_connection){ connection->owner, connection->seq,
					    copy_trap(connection->trap), .route = connection->route,
					    .stream = id };
	table_put(&connection->streams, NUMBER_KEY(id), stream);
	return stream;
}

void gateway_events_handle(struct gateway_events *self, const struct gateway_report *report)
{
	struct open_connection *whole = table_get(&self->connections, NUMBER_KEY(report->id));
	struct open_connection *connection =
		whole && report->stream ? find_stream(whole, report->stream) : whole;

	if (!connection)
		return;
	if (report->sent || report->received) {
		const struct network_action *net = &connection->trap->action.net;

		recorder_add(
			self->spec.recorder,
			EVENT_OF(EVENT_TRAFFIC,
				 .traffic = { net->host, net->port, connection->seq,
					      .sent = { true, (int64_t)report->sent },
					      .received = { true, (int64_t)report->received } }));
	}
	follow_model(connection, report);
	switch (report->kind) {
	case REPORT_REQUEST:
	case REPORT_LEAK:
		if (!connection->question &&
		    (report->kind == REPORT_REQUEST || connection->trap->action.net.method))
			request_verdict(self, connection, report);
		break;
	case REPORT_REDIAL:
		redial_answer(self->spec.gateway, connection->trap->sandbox, &connection->route,
			      report);
		break;
	case REPORT_RESPONSE:
		record_request(connection, report->status);
		break;
	case REPORT_REJECTED:
		credentials_refresh(self->spec.credentials, &connection->route.plan.allowed);
		logins_note_rejection(self->spec.logins, connection->allowed_at);
		break;
	case REPORT_ERROR:
		report_error(self, connection, report);
		break;
	case REPORT_MISDIRECTED:
		/* The conversation repeats whatever the model has read, such as ~/.npmrc. */
		if (!connection->is_to_own_model || report->status & QUESTION_IN_HEAD)
			alert_misdirected(self, connection, report->name);
		break;
	case REPORT_TURN:
		record_turn(self, connection, report);
		break;
	case REPORT_INJECTED:
		add_name(&connection->injected, report->name);
		break;
	case REPORT_CLOSED:
		if (report->stream)
			table_remove(&whole->streams, NUMBER_KEY(report->stream));
		else
			table_remove(&self->connections, NUMBER_KEY(report->id));
		close_connection(connection);
		break;
	case REPORT_TRAFFIC:
	case REPORT_READY:
	case REPORT_FAILED:
	case REPORT_LOOKUP:
	case REPORT_DATAGRAM:
	case REPORT_MCP:
		break;
	}
}

void gateway_events_close_all(struct gateway_events *self)
{
	table_free(&self->connections, close_connection);
	table_free(&self->model_servers, NULL);
}
