/* Shared by the hello, http and http2 targets. */
#include "tests/fuzz/rig.h"
#include "core/gateway/exchange.h"
#include "core/gateway/mcp/filter.h"
#include "core/secrets/scanner.h"
#include "core/store/directories.h"
#include "core/util/channel.h"
#include "tests/fuzz/support.h"
#include <signal.h>
#include <sys/socket.h>

#define TURNS_MAX 100000

static const char *read_rules(const char *name)
{
	scoped_free char *shipped = directory_shipped("profiles", &ignored);
	scoped_free char *path = path_join(shipped, name);
	struct buffer rules = { 0 };

	require(file_read(AT_FDCWD, path, &rules, 1 << 20) == 0);
	return rules.data;
}

void rig_set_up(struct rig *rig)
{
	int ends[2];

	signal(SIGPIPE, SIG_IGN);
	rig->config.secret_rules = read_rules(SECRET_RULES);
	rig->config.injection_rules = read_rules("rules/injection.yaml");
	rig->config.trusted_pem = "";
	require(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK, 0, ends) == 0);
	service_init(&rig->service, &rig->config, NULL, event_base_new(), ends[0]);
	rig->supervisor = ends[1];
}

void rig_add_credential(struct rig *rig)
{
	static struct credential credential = { "TOKEN", .placeholder = "placeholder-0123456789",
						.value = "newer-value-0123456789",
						.previous = "older-value-0123456789" };

	strlist_add(&credential.hosts, "a.org");
	rig->service.keyring.credentials = (struct credential_list){ &credential, 1 };
	known_values_add(&rig->service.values, credential.name, credential.placeholder, true);
	known_values_add(&rig->service.values, credential.name, credential.previous, false);
	known_values_add(&rig->service.values, credential.name, credential.value, false);
}

struct gateway_connection *rig_connect(struct rig *rig, const struct connection_plan *plan)
{
	int client[2], server[2];

	require(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, client) == 0);
	require(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, server) == 0);
	rig->client = client[0];
	rig->server = server[0];
	return gateway_connection_new(&rig->service,
				      &(struct gateway_order){ .id = 1, .plan = *plan }, client[1],
				      server[1]);
}

static void take_turn(struct rig *rig)
{
	static char sink[64 << 10];
	struct gateway_report report;

	event_base_loop(rig->service.loop, EVLOOP_ONCE | EVLOOP_NONBLOCK);
	while (channel_receive(rig->supervisor, &report, sizeof(report), NULL, 0) > 0) {
		struct gateway_connection *connection =
			table_get(&rig->service.connections, NUMBER_KEY(1));

		if (connection && (report.kind == REPORT_REQUEST || report.kind == REPORT_LEAK))
			exchange_take_verdict(
				connection,
				&(struct gateway_order){
					.stream = report.stream,
					.status = rig->verdict,
					.masks = report.kind == REPORT_LEAK &&
						 !(report.status & QUESTION_UNMASKABLE),
					.mcp = { true, report.text[1] == 'm', .server = "server" },
					.text = "no" },
				&(int){ -1 });
		if (connection && report.kind == REPORT_REDIAL)
			exchange_take_verdict(
				connection,
				&(struct gateway_order){ .stream = report.stream, .status = 502 },
				&(int){ -1 });
		if (report.kind == REPORT_MCP)
			mcp_take_verdict(
				&rig->service,
				&(struct gateway_order){
					.id = (uint64_t)rig->service.mcp_last_question,
					.status = rig->service.mcp_last_question % 4 == 0 });
	}
	recv(rig->client, sink, sizeof(sink), 0);
	recv(rig->server, sink, sizeof(sink), 0);
}

void rig_converse(struct rig *rig, struct bytes parts, size_t piece)
{
	for (bool is_client = true; parts.length; is_client = !is_client) {
		for (struct bytes part = take_part(&parts);
		     part.length && rig->service.connections.count;) {
			const struct bytes said = take_bytes(&part, piece);

			send(is_client ? rig->client : rig->server, said.data, said.length, 0);
			take_turn(rig);
		}
	}
	shutdown(rig->client, SHUT_WR);
	shutdown(rig->server, SHUT_WR);
	for (int turns = 0; rig->service.connections.count || rig->service.backlog.length;
	     turns++) {
		require(turns < TURNS_MAX);
		take_turn(rig);
	}
	close_fd(&rig->client);
	close_fd(&rig->server);
	event_base_loop(rig->service.loop,
			EVLOOP_NONBLOCK); /* A refusal outlives its connection. */
	table_free(&rig->service.reported_requests, NULL);
}
