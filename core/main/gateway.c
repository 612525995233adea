/*
 * fumehood-gateway parses the jail's DNS, TLS and HTTP. It can neither open a file nor connect.
 * gateway_protocol.h describes its messages, and the zygote as which it starts.
 */
#include <malloc.h>
#include <seccomp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "core/gateway/agent_client.h"
#include "core/gateway/exchange.h"
#include "core/gateway/mcp/filter.h"
#include "core/gateway/mcp/stdio.h"
#include "core/gateway/name_server.h"
#include "core/gateway/protocol_sniff.h"
#include "core/gateway/proxy_tls.h"
#include "core/gateway/refusal.h"
#include "core/gateway/tls.h"
#include "core/gateway/udp.h"
#include "core/sandbox/seccomp.h"
#include "core/util/channel.h"
#include "core/util/file.h"

#define DRAIN_MS 300

static void take_secrets(struct service *service, int file)
{
	struct gateway_secrets secrets;

	/* A gateway that lacks a secret would let it leave. Its replacement gets them all. */
	if (payload_read(gateway_secrets_schema(), &secrets, file) < 0)
		_exit(1);
	known_values_extend(&service->values, &secrets.values, 0);
	keyring_free(&service->keyring);
	schema_copy(keyring_schema(), &service->keyring, &secrets.keyring);
	schema_free(gateway_secrets_schema(), &secrets);
}

static void handle_order(struct service *service, const struct gateway_order *order, int fds[4])
{
	struct gateway_connection *connection;

	switch (order->kind) {
	case ORDER_FORWARD:
		connection =
			gateway_connection_new(service, order, take_fd(&fds[0]), take_fd(&fds[1]));
		/* A socket is missing if the process was out of descriptors. */
		if (connection->server < 0)
			gateway_connection_close(connection, true);
		else if (order->plan.is_proxy_tls)
			proxy_tls_start(connection, &fds[2], protocol_sniff_start);
		else
			protocol_sniff_start(connection);
		break;
	case ORDER_REFUSE:
		if (fds[0] >= 0)
			refusal_start(service->loop, take_fd(&fds[0]), order->status, order->text);
		break;
	case ORDER_ANSWER:
		name_server_answer(service->name_server, order, fds[0]);
		break;
	case ORDER_NAME_CLIENT:
		if (fds[0] >= 0)
			name_server_accept(service->name_server, take_fd(&fds[0]), order->status);
		break;
	case ORDER_VERDICT:
		connection = table_get(&service->connections, NUMBER_KEY(order->id));
		if (connection)
			exchange_take_verdict(connection, order, &fds[0]);
		break;
	case ORDER_SECRETS:
		take_secrets(service, fds[0]);
		break;
	case ORDER_SSH_AGENT:
		if (fds[1] >= 0)
			agent_client_start(service->loop, take_fd(&fds[0]), take_fd(&fds[1]));
		break;
	case ORDER_MCP_VERDICT:
		mcp_take_verdict(service, order);
		break;
	case ORDER_MCP_STDIO:
		mcp_stdio_start(service, order, fds);
		break;
	case ORDER_DRAIN:
		service_drain(service, DRAIN_MS);
		break;
	}
}

static void on_order(evutil_socket_t channel, short what UNUSED, void *context)
{
	struct gateway_order order;
	int fds[4], got = channel_receive(channel, &order, sizeof(order), fds, ARRAY_SIZE(fds));

	if (got > 0)
		handle_order(context, &order, fds);
	else if (got == 0 || errno != EAGAIN)
		_exit(0);
	for (size_t i = 0; i < ARRAY_SIZE(fds); i++)
		close_fd(&fds[i]);
}

static _Noreturn void fail(int channel, const struct error *err)
{
	struct gateway_report report = { .kind = REPORT_FAILED };

	snprintf(report.text, sizeof(report.text), "%s", err->message);
	channel_send(channel, &report, sizeof(report), NULL, 0);
	_exit(1);
}

static int set_up_gateway(struct service *service, const struct gateway_config *config,
			  struct ca *ca, int channel, struct error *err)
{
	static const int needed[] = {
		SCMP_SYS(epoll_ctl),	SCMP_SYS(epoll_wait), SCMP_SYS(epoll_pwait),
		SCMP_SYS(epoll_pwait2), SCMP_SYS(recvfrom),   SCMP_SYS(recvmsg),
		SCMP_SYS(shutdown),	SCMP_SYS(setsockopt), SCMP_SYS(time),
	};
	struct event_base *loop;

	close(GATEWAY_ZYGOTE_FD);
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || prctl(PR_SET_NAME, "fumehood-gateway") < 0 ||
	    file_set_nonblocking(channel) < 0 || !(loop = event_base_new()))
		return error_errno(err, "prepare its process");
	/* Each burst of traffic allocates and frees buffers, which malloc should keep. */
	mallopt(M_MMAP_THRESHOLD, 4 << 20);
	mallopt(M_TRIM_THRESHOLD, 8 << 20);
	service_init(service, config, ca, loop, channel);
	loop_on_readable(loop, channel, on_order, service);
	name_server_start(service, GATEWAY_DNS_FD);
	datagrams_watch(service, GATEWAY_ICMP_FD);
	return seccomp_filter_confine(needed, ARRAY_SIZE(needed), err);
}

static _Noreturn void run_gateway(const struct gateway_config *config, struct ca *ca, int channel)
{
	struct gateway_report ready = { .kind = REPORT_READY };
	scoped_buffer certificate = { 0 };
	struct service service;
	struct error err;

	if (set_up_gateway(&service, config, ca, channel, &err) < 0)
		fail(channel, &err);
	if (ca)
		ca_add_pem(ca, &certificate);
	snprintf(ready.text, sizeof(ready.text), "%s", buffer_text(&certificate));
	service_report(&service, &ready);
	event_base_dispatch(service.loop);
	service_finish(&service, DRAIN_MS);
	_exit(0);
}

/* The zygote sees nothing from the jail. It has to fork, so its filter is only a deny-list. */
static int set_up_zygote(struct gateway_config *config, struct ca **ca, int file, struct error *err)
{
	static const int refused[] = {
		SCMP_SYS(open),	  SCMP_SYS(openat),  SCMP_SYS(openat2), SCMP_SYS(creat),
		SCMP_SYS(socket), SCMP_SYS(connect), SCMP_SYS(execve),	SCMP_SYS(execveat),
	};
	char *trusted_pem;

	/* A core dump would put the CA's key and the credentials on disk. */
	if (setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 }) < 0 ||
	    prctl(PR_SET_NAME, "fumehood-zygote") < 0 ||
	    payload_read_with_tail(gateway_config_schema(), config, &trusted_pem, file) < 0)
		return error_errno(err, "prepare its process");
	config->trusted_pem = trusted_pem;
	if (config->ca_name && !(*ca = ca_new(config->ca_name, err)))
		return -1;
	malloc_trim(0);
	return seccomp_filter_refuse(refused, ARRAY_SIZE(refused), err);
}

int main(void)
{
	struct gateway_config config = { 0 };
	struct ca *ca = NULL;
	pid_t gateway = 0;

	program_begin(3);
	for (bool is_set_up = false;; is_set_up = true) {
		enum zygote_order order;
		struct error err;
		int fds[2], got = channel_receive(GATEWAY_ZYGOTE_FD, &order, sizeof(order), fds, 2);

		if (gateway > 0 && kill(gateway, SIGKILL) == 0)
			waitpid(gateway, NULL, 0);
		if (got <= 0 || is_set_up == (order == ZYGOTE_START))
			_exit(0);
		if (order == ZYGOTE_START && set_up_zygote(&config, &ca, fds[1], &err) < 0)
			fail(fds[0], &err);
		close_fd(&fds[1]);
		gateway = order == ZYGOTE_KILL ? -1 : fork();
		if (gateway == 0)
			run_gateway(&config, ca, fds[0]);
		close_fd(&fds[0]);
	}
}
