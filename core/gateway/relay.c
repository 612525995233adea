#include "core/gateway/relay.h"

#include <sys/queue.h>
#include <sys/socket.h>

#include "core/base/buffer.h"
#include "core/base/channel.h"
#include "core/base/loop.h"
#include "core/gateway/message.h"
#include "core/gateway/refusal.h"

#define CHUNK (128 << 10)
#define REPORT_MS 1000

/* One direction. It reads only while it holds nothing, so a slow receiver slows the sender. */
struct flow {
	struct relay *relay;
	int from, to;
	struct event *readable, *writable;
	struct buffer held;
	uint64_t unreported;
	bool finished;
};

struct relay {
	LIST_ENTRY(relay) link;
	struct relays *all;
	uint64_t id;
	struct flow out, in;
	bool closed; /* It stays listed until that has been reported. */
};

struct relays {
	struct event_base *loop;
	int channel;
	struct event *timer;
	LIST_HEAD(, relay) list;
	size_t sending; /* Relays whose client may still have more to say. */
	bool draining;
	char chunk[CHUNK];
};

static void report(struct relay *relay)
{
	const struct gateway_report message = {
		.kind = relay->closed ? REPORT_CLOSED : REPORT_TRAFFIC,
		.id = relay->id,
		.sent = relay->out.unreported,
		.received = relay->in.unreported,
	};

	if (!relay->closed && !message.sent && !message.received)
		return;
	if (channel_send(relay->all->channel, &message, sizeof(message), NULL, 0) < 0) {
		loop_soon(relay->all->timer, REPORT_MS);
		return;
	}
	relay->out.unreported = relay->in.unreported = 0;
	if (relay->closed) {
		LIST_REMOVE(relay, link);
		free(relay);
	}
}

void relays_report(struct relays *all)
{
	for (struct relay *relay = LIST_FIRST(&all->list), *next; relay; relay = next) {
		next = LIST_NEXT(relay, link);
		report(relay);
	}
}

static void on_timer(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	relays_report(context);
}

static void finish(struct flow *flow)
{
	struct relays *all = flow->relay->all;

	if (!flow->finished && flow == &flow->relay->out && --all->sending == 0 && all->draining)
		event_base_loopexit(all->loop, NULL);
	flow->finished = true;
	loop_drop(&flow->readable);
	loop_drop(&flow->writable);
	buffer_free(&flow->held);
}

static void close_relay(struct relay *relay, bool broken)
{
	finish(&relay->out);
	finish(&relay->in);
	/* A clean close would pass a cut-off stream as a whole one. */
	if (broken) {
		refusal_arm_reset(relay->out.from);
		refusal_arm_reset(relay->out.to);
	}
	close_fd(&relay->out.from);
	close_fd(&relay->out.to);
	relay->closed = true;
	report(relay);
}

static void end_flow(struct flow *flow)
{
	struct relay *relay = flow->relay;

	shutdown(flow->to, SHUT_WR);
	finish(flow);
	if (relay->out.finished && relay->in.finished)
		close_relay(relay, false);
}

/* Returns how much was sent, or -1 once the receiver is gone and the flow has ended. */
static ssize_t pass_on(struct flow *flow, const char *data, size_t length)
{
	ssize_t sent = send(flow->to, data, length, MSG_NOSIGNAL);

	if (sent < 0 && errno != EAGAIN && errno != EINTR) {
		/* What the receiver said before it left may still wait in the other direction. */
		end_flow(flow);
		return -1;
	}
	sent = MAX(sent, 0);
	flow->unreported += (uint64_t)sent;
	loop_soon(flow->relay->all->timer, REPORT_MS);
	return sent;
}

static void on_readable(evutil_socket_t fd, short what UNUSED, void *context)
{
	struct flow *flow = context;
	char *chunk = flow->relay->all->chunk;
	ssize_t length = recv(fd, chunk, CHUNK, 0), sent;

	if (length < 0 && errno != EAGAIN && errno != EINTR) {
		close_relay(flow->relay, true);
	} else if (length == 0) {
		end_flow(flow);
	} else if (length > 0 && (sent = pass_on(flow, chunk, (size_t)length)) >= 0 &&
		   sent < length) {
		buffer_add(&flow->held, chunk + sent, (size_t)(length - sent));
		event_del(flow->readable);
		event_add(flow->writable, NULL);
	}
}

static void on_writable(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct flow *flow = context;
	ssize_t sent = pass_on(flow, flow->held.data, flow->held.length);

	if (sent < 0)
		return;
	buffer_consume(&flow->held, (size_t)sent);
	if (flow->held.length)
		return;
	buffer_free(&flow->held);
	event_del(flow->writable);
	event_add(flow->readable, NULL);
}

static void start_flow(struct flow *flow, struct relay *relay, int from, int to)
{
	*flow = (struct flow){
		.relay = relay,
		.from = from,
		.to = to,
		.readable = loop_on_readable(relay->all->loop, from, on_readable, flow),
		.writable =
			event_new(relay->all->loop, to, EV_WRITE | EV_PERSIST, on_writable, flow),
	};
}

struct relays *relays_new(struct event_base *loop, int channel)
{
	struct relays *all = xcalloc(1, sizeof(*all));

	all->loop = loop;
	all->channel = channel;
	all->timer = evtimer_new(loop, on_timer, all);
	return all;
}

void relays_add(struct relays *all, uint64_t id, int client, int server)
{
	struct relay *relay = xcalloc(1, sizeof(*relay));

	relay->all = all;
	relay->id = id;
	LIST_INSERT_HEAD(&all->list, relay, link);
	all->sending++;
	start_flow(&relay->out, relay, client, server);
	start_flow(&relay->in, relay, server, client);
	if (client < 0 || server < 0)
		close_relay(relay, true);
}

void relays_drain(struct relays *all)
{
	all->draining = true;
	if (!all->sending)
		event_base_loopexit(all->loop, NULL);
}
