#include "core/gateway/service.h"

#include <openssl/ssl.h>
#include <stdarg.h>
#include <stdio.h>

#include "core/util/channel.h"
#include "core/gateway/refusal.h"

#define TRAFFIC_MS 1000

/* In the backlog, a report goes only as far as its text does. */
static void on_channel_room(evutil_socket_t channel, short what UNUSED, void *context)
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
		event_add(service->channel_room, NULL);
}

void service_report(struct service *service, const struct gateway_report *report)
{
	/* The client gets a good response first, and the supervisor hears of it a turn later. */
	bool can_wait = report->kind == REPORT_RESPONSE && report->status < 400;

	if (!service->backlog.length && !can_wait &&
	    channel_send(service->channel, report, sizeof(*report), NULL, 0) == 0)
		return;
	buffer_add(&service->backlog, report,
		   offsetof(struct gateway_report, text) + strlen(report->text) + 1);
	event_add(service->channel_room, NULL);
}

static void report_traffic(struct passage *passage, enum report_kind kind)
{
	service_report(passage->service, &(struct gateway_report){ kind, passage->id, passage->sent,
								   .received = passage->received });
	passage->sent = passage->received = 0;
}

void service_report_traffic(struct service *service)
{
	table_foreach(entry, &service->passages) {
		struct passage *passage = entry->value;

		if (passage->sent || passage->received)
			report_traffic(passage, REPORT_TRAFFIC);
	}
	on_channel_room(service->channel, EV_WRITE, service);
}

static void on_traffic_due(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	service_report_traffic(context);
}

void service_init(struct service *service, struct gateway_config *config, struct event_base *loop,
		  int channel)
{
	*service = (struct service){
		.config = config,
		.loop = loop,
		.channel = channel,
		.channel_room = event_new(loop, channel, EV_WRITE, on_channel_room, service),
		.traffic_timer = evtimer_new(loop, on_traffic_due, service),
	};
}

void service_drain(struct service *service, int patience_ms)
{
	const struct timeval limit = loop_duration(patience_ms);

	event_base_loopexit(service->loop, &limit);
	service->draining = true;
	if (!service->sending)
		event_base_loopexit(service->loop, NULL);
}

struct passage *passage_new(struct service *service, const struct gateway_order *order, int client,
			    int server)
{
	struct passage *passage = xcalloc(1, sizeof(*passage));

	*passage = (struct passage){ service, order->id, order->carriage,
				     client,  server,	 .sending = true };
	table_put(&service->passages, NUMBER_KEY(order->id), passage);
	service->sending++;
	return passage;
}

void passage_tell(const struct passage *passage, enum report_kind kind, int status,
		  const char *name, const char *text)
{
	struct gateway_report report = { .kind = kind, .id = passage->id, .status = status };

	snprintf(report.name, sizeof(report.name), "%s", name);
	snprintf(report.text, sizeof(report.text), "%s", text);
	service_report(passage->service, &report);
}

void passage_count(struct passage *passage, bool outward, size_t bytes)
{
	*(outward ? &passage->sent : &passage->received) += bytes;
	loop_soon(passage->service->traffic_timer, TRAFFIC_MS);
}

void passage_stop_sending(struct passage *passage)
{
	if (passage->sending && --passage->service->sending == 0 && passage->service->draining)
		event_base_loopexit(passage->service->loop, NULL);
	passage->sending = false;
}

void passage_close(struct passage *passage, bool broken)
{
	/* A clean close would pass a cut-off stream as a whole one. */
	if (broken) {
		refusal_arm_reset(passage->client);
		refusal_arm_reset(passage->server);
	}
	SSL_free(passage->greeted);
	close_fd(&passage->client);
	close_fd(&passage->server);
	passage_stop_sending(passage);
	report_traffic(passage, REPORT_CLOSED);
	free(table_remove(&passage->service->passages, NUMBER_KEY(passage->id)));
}

void passage_refuse(struct passage *passage, int status, const char *kind, const char *format, ...)
{
	char why[1024] = "fumehood: ";
	size_t start = strlen(why);
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(why + start, sizeof(why) - start, format, arguments);
	va_end(arguments);
	passage_tell(passage, REPORT_TROUBLE, status, kind, why + start);
	refusal_start(passage->service->loop, take_fd(&passage->client), status, why);
	passage_close(passage, false);
}
