#include "core/gateway/udp.h"

#include <event2/dns.h>
#include <event2/dns_struct.h>
#include <linux/filter.h>
#include <netinet/ip.h>
#include <netinet/ip_icmp.h>
#include <netinet/udp.h>
#include <stdio.h>
#include <sys/socket.h>

#define HEADER_BYTES 12
#define WAITING_MAX 4096
#define TIME_TO_LIVE_S 3600
#define BACKLOG_BYTES_MAX (64 << 10)

static void on_query(struct evdns_server_request *request, void *context)
{
	struct service *service = context;
	struct gateway_report report = { .kind = REPORT_LOOKUP, .id = ++service->lookup_count };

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
	if (service->lookups.count >= WAITING_MAX) {
		evdns_server_request_drop(request); /* The client asks again. */
		return;
	}
	table_put(&service->lookups, NUMBER_KEY(report.id), request);
	service_report(service, &report);
}

/* libevent 2.1.12 crashes on a query that ends inside its header, so the kernel drops those. */
static int drop_short_queries(int socket)
{
	struct sock_filter steps[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_LEN, 0),
		BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, sizeof(struct udphdr) + HEADER_BYTES, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, UINT32_MAX),
		BPF_STMT(BPF_RET | BPF_K, 0),
	};
	const struct sock_fprog filter = { ARRAY_SIZE(steps), steps };

	return setsockopt(socket, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof(filter));
}

int dns_serve(struct service *service, int socket)
{
	if (drop_short_queries(socket) < 0)
		return -1;
	evdns_add_server_port_with_base(service->loop, socket, 0, on_query, service);
	return 0;
}

void dns_answer(struct service *service, uint64_t id, uint32_t address)
{
	struct evdns_server_request *request = table_remove(&service->lookups, NUMBER_KEY(id));
	const uint32_t wire = htonl(address);

	if (!request)
		return;
	if (address)
		evdns_server_request_add_a_reply(request, request->questions[0]->name, 1, &wire,
						 TIME_TO_LIVE_S);
	evdns_server_request_respond(request, address ? DNS_ERR_NONE : DNS_ERR_NOTEXIST);
}

static void on_error(evutil_socket_t socket, short what UNUSED, void *context)
{
	struct service *service = context;
	struct {
		struct iphdr outer;
		struct icmphdr error;
		struct iphdr inner;
		struct udphdr datagram;
	} packet;

	if (recv(socket, &packet, sizeof(packet), 0) != sizeof(packet) || packet.outer.ihl != 5 ||
	    packet.inner.ihl != 5 || packet.error.type != ICMP_DEST_UNREACH ||
	    packet.inner.protocol != IPPROTO_UDP ||
	    ntohl(packet.inner.daddr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET ||
	    service->backlog.length > BACKLOG_BYTES_MAX)
		return;
	service_report(service,
		       &(struct gateway_report){ REPORT_DATAGRAM, ntohl(packet.inner.daddr),
						 .status = ntohs(packet.datagram.dest) });
}

void datagrams_watch(struct service *service, int icmp_socket)
{
	loop_on_readable(service->loop, icmp_socket, on_error, service);
}
