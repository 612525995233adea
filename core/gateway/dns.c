#include "core/gateway/dns.h"

#include <event2/dns.h>
#include <event2/dns_struct.h>
#include <stdio.h>

#define WAITING_MAX 4096
#define TIME_TO_LIVE_S 3600

struct dns {
	struct service *service;
	uint64_t serial;
	struct table waiting;
};

static void on_query(struct evdns_server_request *request, void *context)
{
	struct dns *dns = context;
	struct gateway_report report = { .kind = REPORT_LOOKUP, .id = ++dns->serial };

	if (request->nquestions != 1) {
		evdns_server_request_respond(request, DNS_ERR_FORMAT);
		return;
	}
	/* An empty answer, and not an error, makes a client go on with its IPv4 address. */
	if (request->questions[0]->type != EVDNS_TYPE_A) {
		evdns_server_request_respond(request, DNS_ERR_NONE);
		return;
	}
	snprintf(report.text, sizeof(report.text), "%s", request->questions[0]->name);
	if (dns->waiting.count >= WAITING_MAX) {
		evdns_server_request_drop(request); /* The client asks again. */
		return;
	}
	table_put(&dns->waiting, NUMBER_KEY(report.id), request);
	service_report(dns->service, &report);
}

struct dns *dns_new(struct service *service)
{
	struct dns *dns = xcalloc(1, sizeof(*dns));

	dns->service = service;
	evdns_add_server_port_with_base(service->loop, service->config->dns, 0, on_query, dns);
	return dns;
}

void dns_answer(struct dns *dns, uint64_t id, uint32_t address)
{
	struct evdns_server_request *request = table_remove(&dns->waiting, NUMBER_KEY(id));
	const uint32_t wire = htonl(address);

	if (!request)
		return;
	if (address)
		evdns_server_request_add_a_reply(request, request->questions[0]->name, 1, &wire,
						 TIME_TO_LIVE_S);
	evdns_server_request_respond(request, address ? DNS_ERR_NONE : DNS_ERR_NOTEXIST);
}
