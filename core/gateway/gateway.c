#include "core/gateway/gateway.h"

#include <malloc.h>
#include <poll.h>
#include <seccomp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "core/gateway/datagrams.h"
#include "core/gateway/dns.h"
#include "core/gateway/exchange.h"
#include "core/gateway/protocol_sniff.h"
#include "core/gateway/refusal.h"
#include "core/sandbox/seccomp.h"
#include "core/util/channel.h"
#include "core/util/file.h"
#include "core/util/loop.h"
#include "core/util/process.h"

#define PATIENCE_MS 5000
#define DRAIN_MS 300

static void take_list(struct gateway_config *config, enum order_kind kind, int fd)
{
	scoped_buffer list = { 0 };

	if (file_read_all(fd, &list, JSON_FILE_MAX) == 0)
		(kind == ORDER_TOKENS ? config_set_tokens : config_add_values)(config,
									       buffer_text(&list));
}

static void handle_order(struct service *service, const struct gateway_order *order, int fds[2])
{
	const struct gateway_connection *connection =
		table_get(&service->connections, NUMBER_KEY(order->id));
	bool has_list = order->kind == ORDER_TOKENS || order->kind == ORDER_VALUES;
	scoped_fd int attached = order->kind == ORDER_VERDICT || has_list ? fds[0] : -1;
	scoped_fd int receipt UNUSED = order->kind == ORDER_VALUES ? fds[1] : -1;

	if (order->kind == ORDER_VERDICT && connection && connection->exchange && attached >= 0)
		exchange_divert(connection->exchange, take_fd(&attached));
	if (has_list)
		take_list(service->config, order->kind, attached);
	else if (order->kind == ORDER_ANSWER)
		dns_answer(service->dns, order->id, order->address);
	else if (order->kind == ORDER_CREDENTIAL)
		config_set_credential(service->config, order->id, order->text);
	else if (order->kind == ORDER_VERDICT && connection && connection->exchange)
		exchange_take_verdict(connection->exchange, order);
	else if (order->kind == ORDER_REFUSE && fds[0] >= 0)
		refusal_start(service->loop, fds[0], order->status, order->text);
	else if (order->kind == ORDER_CARRY && fds[1] < 0)
		gateway_connection_close(gateway_connection_new(service, order, fds[0], fds[1]),
					 true);
	else if (order->kind == ORDER_CARRY)
		protocol_sniff_start(gateway_connection_new(service, order, fds[0], fds[1]));
	else if (order->kind == ORDER_DRAIN)
		service_drain(service, DRAIN_MS);
}

static void on_order(evutil_socket_t channel, short what UNUSED, void *context)
{
	struct gateway_order order;
	int fds[2], got = channel_receive(channel, &order, sizeof(order), fds, ARRAY_SIZE(fds));

	if (got > 0)
		handle_order(context, &order, fds);
	else if (got == 0 || errno != EAGAIN)
		_exit(0);
}

static int set_up(struct service *service, struct gateway_config *config, int channel,
		  struct error *err)
{
	static const int needed[] = {
		SCMP_SYS(epoll_ctl),	SCMP_SYS(epoll_wait), SCMP_SYS(epoll_pwait),
		SCMP_SYS(epoll_pwait2), SCMP_SYS(recvfrom),   SCMP_SYS(recvmsg),
		SCMP_SYS(shutdown),	SCMP_SYS(setsockopt), SCMP_SYS(time),
	};
	struct event_base *loop;

	process_reset_signals();
	signal(SIGPIPE, SIG_IGN);
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 ||
	    process_keep_fds((int[]){ channel, config->dns, config->errors }, 3) < 0 ||
	    process_disguise("fumehood-gateway") < 0 || file_set_nonblocking(channel) < 0 ||
	    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 || !(loop = event_base_new()))
		return error_errno(err, "prepare its process");
	/*
	 * Buffers come and go with each burst, and must not be handed back to the kernel each time.
	 */
	mallopt(M_MMAP_THRESHOLD, 4 << 20);
	mallopt(M_TRIM_THRESHOLD, 8 << 20);
	service_init(service, config, loop, channel);
	loop_on_readable(loop, channel, on_order, service);
	service->dns = dns_new(service);
	if (!service->dns)
		return error_errno(err, "start its name server");
	datagrams_watch(service);
	return seccomp_filter_confine(needed, ARRAY_SIZE(needed), err);
}

static _Noreturn void serve(struct gateway_config *config, int channel)
{
	struct service service = { 0 };
	struct gateway_report report = { .kind = REPORT_READY };
	struct error err;

	if (set_up(&service, config, channel, &err) < 0) {
		report.kind = REPORT_FAILED;
		snprintf(report.text, sizeof(report.text), "%s", err.message);
	}
	if (channel_send(channel, &report, sizeof(report), NULL, 0) < 0 ||
	    report.kind == REPORT_FAILED)
		_exit(1);
	event_base_dispatch(service.loop);
	service_report_traffic(&service);
	_exit(0);
}

int gateway_start(struct gateway *gateway, struct gateway_config *config, struct error *err)
{
	const struct timeval patience = loop_duration(PATIENCE_MS);
	int ends[2];

	if (channel_open(ends) < 0)
		return error_errno(err, "open a channel to the gateway");
	*gateway = (struct gateway){ .pid = fork(), .channel = ends[0] };
	if (gateway->pid == 0)
		serve(config, ends[1]);
	close(ends[1]);
	setsockopt(gateway->channel, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience));
	return 0;
}

int gateway_await(struct gateway *gateway, struct error *err)
{
	struct gateway_report report = { .kind = REPORT_FAILED, .text = "it did not answer" };

	if (gateway_receive(gateway, &report, PATIENCE_MS) > 0 && report.kind == REPORT_READY)
		return 0;
	gateway_close(gateway);
	return error_set(err, "start the gateway: %.500s", report.text);
}

int gateway_send(const struct gateway *gateway, const struct gateway_order *order, const int *fds,
		 size_t count)
{
	return channel_send(gateway->channel, order, sizeof(*order), fds, count);
}

int gateway_receive(const struct gateway *gateway, struct gateway_report *report, int timeout_ms)
{
	if (gateway->channel < 0)
		return -1;
	if (TEMP_FAILURE_RETRY(
		    poll(&(struct pollfd){ gateway->channel, POLLIN, 0 }, 1, timeout_ms)) <= 0)
		return 0;
	if (channel_receive(gateway->channel, report, sizeof(*report), NULL, 0) <= 0)
		return -1;
	report->name[sizeof(report->name) - 1] = '\0';
	report->text[sizeof(report->text) - 1] = '\0';
	return 1;
}

void gateway_drain(const struct gateway *gateway)
{
	gateway_send(gateway, &(struct gateway_order){ .kind = ORDER_DRAIN }, NULL, 0);
}

void gateway_kill(const struct gateway *gateway)
{
	if (gateway->pid > 0)
		kill(gateway->pid, SIGKILL);
}

void gateway_close(struct gateway *gateway)
{
	close_fd(&gateway->channel);
	gateway_kill(gateway);
	if (gateway->pid > 0)
		TEMP_FAILURE_RETRY(waitpid(gateway->pid, NULL, 0));
	gateway->pid = 0;
}
