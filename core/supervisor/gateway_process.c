#include "core/supervisor/gateway_process.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "core/util/channel.h"
#include "core/util/clock.h"
#include "core/util/loop.h"

#define TIMEOUT_MS 5000
#define UPDATE_TIMEOUT_MS 10000
#define DRAIN_TIMEOUT_MS 5000
#define RESTART_DELAY_MS 200
#define QUICK_DEATH_MS 60000
#define QUICK_DEATHS_MAX 5

struct gateway {
	struct gateway_spec spec;

	pid_t zygote_pid;
	int zygote, channel;   /* Each is -1 when that process is gone. */
	struct event *reports; /* It watches the channel. */
	struct event *restart_timer;
	size_t values_sent;
	int64_t started_ms;
	int quick_deaths;
};

static bool wait_readable(int fd, int timeout_ms)
{
	return TEMP_FAILURE_RETRY(poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, timeout_ms)) > 0;
}

/* Returns 1 with a report, 0 if none came within the time, or -1 once the gateway is gone. */
static int receive(const struct gateway *self, struct gateway_report *report, int timeout_ms)
{
	if (self->channel >= 0 && !wait_readable(self->channel, timeout_ms))
		return 0;
	if (channel_receive(self->channel, report, sizeof(*report), NULL, 0) <= 0)
		return -1;
	report->name[sizeof(report->name) - 1] = '\0';
	report->text[sizeof(report->text) - 1] = '\0';
	return 1;
}

static int order_zygote(const struct gateway *self, enum zygote_order order, const int *fds,
			size_t count)
{
	return channel_send(self->zygote, &order, sizeof(order), fds, count);
}

static void close_channel(struct gateway *self)
{
	loop_drop(&self->reports);
	close_fd(&self->channel);
}

/* Ends the processes, without waiting. */
static void stop(struct gateway *self)
{
	close_channel(self);
	close_fd(&self->zygote);
	event_del(self->restart_timer);
}

static void on_gateway_exit(struct gateway *self)
{
	bool was_quick = clock_steady_ms() - self->started_ms < QUICK_DEATH_MS;

	self->quick_deaths = was_quick ? self->quick_deaths + 1 : 1;
	close_channel(self);
	if (self->quick_deaths >= QUICK_DEATHS_MAX || order_zygote(self, ZYGOTE_KILL, NULL, 0) < 0)
		stop(self);
	else
		loop_soon(self->restart_timer, RESTART_DELAY_MS);
	self->spec.state_changed(self->spec.context, gateway_get_state(self));
}

static void on_report(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct gateway *self = context;
	struct gateway_report report;
	int got = receive(self, &report, 0);

	if (got > 0)
		self->spec.report(self->spec.context, &report);
	else if (got < 0)
		on_gateway_exit(self);
}

/* `receipt` is a pipe for the gateway to close, or -1. */
static int send_secrets(struct gateway *self, int receipt)
{
	const struct gateway_secrets secrets = {
		*self->spec.keyring, known_values_from(self->spec.values, self->values_sent)
	};
	scoped_fd int file = payload_write(gateway_secrets_schema(), &secrets);

	self->values_sent = self->spec.values->count;
	return gateway_send(self, &(struct gateway_order){ .kind = ORDER_SECRETS },
			    (int[]){ file, receipt }, 1U + (receipt >= 0));
}

/* `config` is the file for the first start, or -1. */
static int fork_gateway(struct gateway *self, int config, struct error *err)
{
	const struct timeval timeout = loop_duration(TIMEOUT_MS);
	scoped_fd int theirs = -1;
	int ends[2];

	self->started_ms = clock_steady_ms();
	self->values_sent = 0;
	if (channel_open(ends) < 0)
		return error_errno(err, "open a channel to the gateway");
	self->channel = ends[0];
	theirs = ends[1];
	self->reports = loop_on_readable(self->spec.loop, self->channel, on_report, self);
	setsockopt(self->channel, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout));
	if (send_secrets(self, -1) < 0 ||
	    order_zygote(self, config < 0 ? ZYGOTE_RESTART : ZYGOTE_START,
			 (int[]){ theirs, config }, 1U + (config >= 0)) < 0)
		return error_errno(err, "start the gateway");
	return 0;
}

static void on_restart_due(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct gateway *self = context;
	scoped_buffer same_ca = { 0 };
	struct error err;

	if (fork_gateway(self, -1, &err) < 0 || gateway_await(self, &same_ca, &err) < 0)
		on_gateway_exit(self);
	else
		self->spec.state_changed(self->spec.context, GATEWAY_RUNNING);
}

int gateway_start(struct gateway **out, struct gateway_spec spec, int dns_socket, int icmp_socket,
		  struct error *err)
{
	struct gateway *self = *out = xcalloc(1, sizeof(*self));

	*self = (struct gateway){ spec, .channel = -1,
				  .restart_timer = evtimer_new(spec.loop, on_restart_due, self) };
	self->zygote_pid = program_start_with_channel("fumehood-gateway", &self->zygote,
						      (int[]){ dns_socket, icmp_socket }, 2,
						      (char *[]){ NULL }, err);
	return self->zygote_pid < 0 ? -1 : 0;
}

int gateway_configure(struct gateway *self, const struct gateway_config *config, struct error *err)
{
	struct gateway_config head = *config;
	scoped_fd int file = -1;

	head.trusted_pem = NULL;
	file = payload_write_with_tail(gateway_config_schema(), &head, config->trusted_pem ?: "");
	return file < 0 ? error_errno(err, "configure the gateway") : fork_gateway(self, file, err);
}

int gateway_await(struct gateway *self, struct buffer *ca_pem, struct error *err)
{
	struct gateway_report report;

	if (receive(self, &report, TIMEOUT_MS) <= 0)
		return error_set(err, "start the gateway: it did not answer");
	if (report.kind != REPORT_READY)
		return error_set(err, "start the gateway: %.500s", report.text);
	buffer_add_text(ca_pem, report.text);
	return 0;
}

enum gateway_state gateway_get_state(const struct gateway *self)
{
	return self->channel >= 0  ? GATEWAY_RUNNING
	       : self->zygote >= 0 ? GATEWAY_RESTARTING
				   : GATEWAY_GONE;
}

int gateway_send(const struct gateway *self, const struct gateway_order *order, const int *fds,
		 size_t count)
{
	return channel_send(self->channel, order, sizeof(*order), fds, count);
}

void gateway_update_secrets(struct gateway *self)
{
	int receipt[2] = { -1, -1 };
	bool is_sent;

	if (self->channel < 0)
		return;
	is_sent = pipe2(receipt, O_CLOEXEC) == 0 && send_secrets(self, receipt[1]) == 0;
	close_fd(&receipt[1]);
	if (!is_sent || !wait_readable(receipt[0], UPDATE_TIMEOUT_MS))
		order_zygote(self, ZYGOTE_KILL, NULL, 0);
	close_fd(&receipt[0]);
}

void gateway_begin_drain(const struct gateway *self)
{
	gateway_send(self, &(struct gateway_order){ .kind = ORDER_DRAIN }, NULL, 0);
}

bool gateway_drain(struct gateway *self)
{
	const int64_t deadline_ms = clock_steady_ms() + DRAIN_TIMEOUT_MS;
	struct gateway_report report;

	gateway_begin_drain(self);
	for (int64_t left_ms; (left_ms = deadline_ms - clock_steady_ms()) > 0;) {
		int got = receive(self, &report, (int)left_ms);

		if (got < 0)
			return true;
		if (got > 0)
			self->spec.report(self->spec.context, &report);
	}
	return false;
}

void gateway_close(struct gateway *self)
{
	stop(self);
	if (self->zygote_pid > 0)
		TEMP_FAILURE_RETRY(waitpid(self->zygote_pid, NULL, 0));
}

/* The gateway cannot make the socket pair that it needs for an HTTPS proxy. */
int gateway_send_connection(const struct gateway *gateway, const struct gateway_order *order,
			    const int sockets[2])
{
	int fds[] = { sockets[0], sockets[1], -1, -1 }, result;
	bool has_pair =
		order->plan.is_proxy_tls &&
		socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, &fds[2]) == 0;

	result = gateway_send(gateway, order, fds, has_pair ? 4 : 2);
	close_fd(&fds[2]);
	close_fd(&fds[3]);
	return result;
}
