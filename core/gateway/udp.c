#include "core/gateway/udp.h"

#include <netinet/ip.h>
#include <netinet/ip_icmp.h>
#include <netinet/udp.h>
#include <sys/socket.h>

#define BACKLOG_BYTES_MAX (64 << 10)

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
