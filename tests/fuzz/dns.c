/* A query for the name server, over UDP and TCP and as an ICMP error, and a resolver's answer. */
#include "core/gateway/name_server.h"
#include "core/gateway/udp.h"
#include "core/secrets/scanner.h"
#include "core/supervisor/host_names.h"
#include "core/util/channel.h"
#include "tests/fuzz/support.h"
#include <netinet/in.h>
#include <sys/socket.h>

static struct gateway_config config;
static struct service service;
static int dns, client, kernel, supervisor;

static int open_pair(int type, int *other)
{
	int ends[2];

	require(socketpair(AF_UNIX, type | SOCK_NONBLOCK, 0, ends) == 0);
	*other = ends[1];
	return ends[0];
}

void fuzz_set_up(void)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };

	/* The server answers to the sender's address, which a socket pair does not have. */
	dns = socket(AF_INET, SOCK_DGRAM | SOCK_NONBLOCK, 0);
	client = socket(AF_INET, SOCK_DGRAM | SOCK_NONBLOCK, 0);
	require(bind(dns, (struct sockaddr *)&address, sizeof(address)) == 0);
	require(getsockname(dns, (struct sockaddr *)&address, &(socklen_t){ sizeof(address) }) ==
		0);
	require(connect(client, (struct sockaddr *)&address, sizeof(address)) == 0);

	service_init(&service, &config, NULL, event_base_new(),
		     open_pair(SOCK_SEQPACKET, &supervisor));
	require(secrets_load_shipped(&service.scanner, &ignored) == 0);
	require(redactor_open(&service.redactor, &service.values, &ignored) == 0);
	name_server_start(&service, dns);
	datagrams_watch(&service, open_pair(SOCK_DGRAM, &kernel));
}

static uint32_t look_up(const char *name)
{
	char host[HOST_MAX + 1], again[HOST_MAX + 1];
	struct host_names names = { 0 };
	struct in6_addr address;
	bool is_new;

	if (!host_normalise(host, name))
		return 0;
	require(host_normalise(again, host) && text_equal(host, again));
	address = address_from_ipv4(host_names_assign(&names, host, &is_new));
	host_names_lookup(&names, &address, again);
	require(!is_new || text_equal(host, again));
	host_names_free(&names);
	return address_ipv4(&address);
}

void fuzz_one(struct bytes input)
{
	const struct bytes query = take_part(&input);
	const uint16_t length = htons((uint16_t)query.length);
	scoped_fd int answer = file_from_bytes(input.data, input.length);
	struct gateway_report report;
	char reply[2048];
	int stream;

	name_server_accept(service.name_server, open_pair(SOCK_STREAM, &stream), 1);
	send(client, query.data, query.length, 0);
	send(stream, &length, sizeof(length), MSG_NOSIGNAL);
	send(stream, query.data, query.length, MSG_NOSIGNAL);
	send(kernel, query.data, query.length, 0);
	event_base_loop(service.loop, EVLOOP_NONBLOCK);
	while (channel_receive(supervisor, &report, sizeof(report), NULL, 0) > 0) {
		const struct gateway_order order = { .address = look_up(report.text),
						     .id = report.id };

		if (report.kind == REPORT_LOOKUP)
			name_server_answer(service.name_server, &order,
					   lookup_type_name(report.question.type) ? answer : -1);
	}
	close(stream);
	event_base_loop(service.loop, EVLOOP_NONBLOCK);
	while (recv(client, reply, sizeof(reply), 0) >= 0)
		continue;
}
