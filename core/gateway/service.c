#include "core/gateway/service.h"

#include <stdarg.h>
#include <stdio.h>

#include "core/gateway/refusal.h"
#include "core/secrets/fingerprints.h"
#include "core/util/channel.h"
#include "core/util/clock.h"

#define TRAFFIC_REPORT_MS 1000

/* In the backlog, each report is cut after the NUL of its text. */
static void flush_backlog(evutil_socket_t channel, short what UNUSED, void *context)
{
	struct service *service = context;
	size_t at = 0;

	while (at < service->backlog.length) {
		const size_t fixed = offsetof(struct gateway_report, text);
		size_t size = fixed + strlen(service->backlog.data + at + fixed) + 1;
		struct gateway_report report = { 0 };

		memcpy(&report, service->backlog.data + at, size);
		if (channel_send(channel, &report, sizeof(report), NULL, 0) < 0 && errno == EAGAIN)
			break;
		at += size;
	}
	buffer_consume(&service->backlog, at);
	if (service->backlog.length)
		event_add(service->channel_writable, NULL);
}

void service_report(struct service *service, const struct gateway_report *report)
{
	/* A successful response goes to the client first, and its report follows in the loop's next
	 * turn. */
	bool can_wait = report->kind == REPORT_RESPONSE && report->status < 400;

	if (!service->backlog.length && !can_wait &&
	    channel_send(service->channel, report, sizeof(*report), NULL, 0) == 0)
		return;
	buffer_add(&service->backlog, report,
		   offsetof(struct gateway_report, text) + strlen(report->text) + 1);
	event_add(service->channel_writable, NULL);
}

static void report_traffic(struct gateway_connection *connection, enum report_kind kind)
{
	service_report(connection->service,
		       &(struct gateway_report){ kind, connection->id, connection->sent,
						 .received = connection->received });
	connection->sent = connection->received = 0;
}

static void report_all_traffic(struct service *service)
{
	table_foreach(entry, &service->connections) {
		struct gateway_connection *connection = entry->value;

		if (connection->sent || connection->received)
			report_traffic(connection, REPORT_TRAFFIC);
	}
	flush_backlog(service->channel, EV_WRITE, service);
}

static void on_traffic_due(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	report_all_traffic(context);
}

void service_init(struct service *service, const struct gateway_config *config, struct ca *ca,
		  struct event_base *loop, int channel)
{
	*service = (struct service){
		.config = config,
		.ca = ca,
		.values.fingerprints = fingerprints_import(config->fingerprints),
		.loop = loop,
		.channel = channel,
		.channel_writable = event_new(loop, channel, EV_WRITE, flush_backlog, service),
		.traffic_timer = evtimer_new(loop, on_traffic_due, service),
	};
	for (size_t i = 0; i < config->proxy_urls.count; i++)
		if (*config->proxy_urls.items[i])
			proxy_parse(&service->proxies.items[i], config->proxy_variables.items[i],
				    config->proxy_urls.items[i], &(struct error){ 0 });
}

int service_load_rules(struct service *service, struct error *err)
{
	const char *rules = service->config->secret_rules;
	struct secret_scanner *for_redactor;

	if (service->redactor)
		return 0;
	if ((!service->scanner && secrets_parse(&service->scanner, rules, err) < 0) ||
	    secrets_parse(&for_redactor, rules, err) < 0)
		return -1;
	service->redactor = redactor_new(for_redactor, &service->values);
	return 0;
}

static bool note_unless_address(void *found, const struct secret *match)
{
	*(struct secret *)found = *match;
	return !text_equal(match->name, "words that are addressed to an AI");
}

const char *service_find_injection(struct service *service, const char *text, size_t length,
				   bool is_for_model)
{
	struct secret found = { 0 };
	struct error ignored;

	if (!service->injections &&
	    secrets_parse(&service->injections, service->config->injection_rules, &ignored) < 0)
		return NULL;
	if (is_for_model)
		return secrets_visit(service->injections, text, length, note_unless_address, &found)
			       ? found.name
			       : NULL;
	return secrets_scan(service->injections, text, length, &found) ? found.name : NULL;
}

void service_drain(struct service *service, int timeout_ms)
{
	const struct timeval limit = loop_duration(timeout_ms);

	event_base_loopexit(service->loop, &limit);
	service->draining = true;
	if (!service->sending)
		event_base_loopexit(service->loop, NULL);
}

void service_finish(struct service *service, int timeout_ms)
{
	const int64_t deadline_ms = clock_steady_ms() + timeout_ms;
	const struct timeval limit = loop_duration(2 * timeout_ms);

	/* This runs until nothing is ready. A timer from service_drain can end it too soon. */
	event_base_loopexit(service->loop, &limit);
	do
		event_base_loop(service->loop, EVLOOP_NONBLOCK);
	while (event_base_got_exit(service->loop) && clock_steady_ms() < deadline_ms);
	report_all_traffic(service);
	while (service->backlog.length)
		event_base_loop(service->loop, EVLOOP_ONCE);
}

struct gateway_connection *gateway_connection_new(struct service *service,
						  const struct gateway_order *order, int client,
						  int server)
{
	struct gateway_connection *connection = xcalloc(1, sizeof(*connection));

	*connection = (struct gateway_connection){ service, order->id, order->plan,
						   client,  server,    .sending = true };
	table_put(&service->connections, NUMBER_KEY(order->id), connection);
	service->sending++;
	return connection;
}

void gateway_connection_report(const struct gateway_connection *connection, int32_t stream,
			       enum report_kind kind, int status, const char *name,
			       const char *text)
{
	struct gateway_report report = {
		.kind = kind, .id = connection->id, .stream = stream, .status = status
	};

	snprintf(report.name, sizeof(report.name), "%s", name);
	snprintf(report.text, sizeof(report.text), "%s", text);
	service_report(connection->service, &report);
}

void gateway_connection_count(struct gateway_connection *connection, size_t sent, size_t received)
{
	connection->sent += sent;
	connection->received += received;
	if (sent || received)
		loop_soon(connection->service->traffic_timer, TRAFFIC_REPORT_MS);
}

const struct proxy *gateway_connection_proxy(const struct gateway_connection *connection)
{
	return &connection->service->proxies.items[connection->plan.proxy - 1];
}

const char *gateway_connection_proxy_login(const struct gateway_connection *connection)
{
	return connection->plan.proxy ? gateway_connection_proxy(connection)->authorization : NULL;
}

void service_stop_sending(struct service *service)
{
	if (--service->sending == 0 && service->draining)
		event_base_loopexit(service->loop, NULL);
}

void gateway_connection_stop_sending(struct gateway_connection *connection)
{
	if (connection->sending)
		service_stop_sending(connection->service);
	connection->sending = false;
}

void gateway_connection_close(struct gateway_connection *connection, bool broken)
{
	/* A clean close would make a truncated stream look complete. */
	if (broken) {
		socket_arm_reset(connection->client);
		socket_arm_reset(connection->server);
	}
	close_fd(&connection->client);
	close_fd(&connection->server);
	gateway_connection_stop_sending(connection);
	report_traffic(connection, REPORT_CLOSED);
	free(table_remove(&connection->service->connections, NUMBER_KEY(connection->id)));
}

void gateway_connection_refuse(struct gateway_connection *connection, int status, const char *kind,
			       const char *format, ...)
{
	scoped_free char *problem = NULL, *why = NULL;
	va_list arguments;

	va_start(arguments, format);
	problem = xvasprintf(format, arguments);
	va_end(arguments);
	why = xasprintf("fumehood: %s", problem);
	gateway_connection_report(connection, 0, REPORT_ERROR, status, kind, problem);
	refusal_start(connection->service->loop, take_fd(&connection->client), status, why);
	gateway_connection_close(connection, false);
}
