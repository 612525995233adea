#include "core/gateway/relay.h"

#include <sys/socket.h>

#define CHUNK (256 << 10)

/* One direction. It reads only while its buffer is empty, so a slow receiver slows the sender. */
struct flow {
	struct relay *relay;
	int to;
	struct event *readable, *writable;
	struct buffer held;
};

struct relay {
	struct gateway_connection *connection;
	struct flow out, in;
};

static void finish(struct flow *flow)
{
	loop_drop(&flow->readable);
	loop_drop(&flow->writable);
	buffer_free(&flow->held);
}

static void close_relay(struct relay *relay, bool broken)
{
	finish(&relay->out);
	finish(&relay->in);
	gateway_connection_close(relay->connection, broken);
	free(relay);
}

static void end_flow(struct flow *flow)
{
	struct relay *relay = flow->relay;

	shutdown(flow->to, SHUT_WR);
	finish(flow);
	if (flow == &relay->out)
		gateway_connection_stop_sending(relay->connection);
	if (!relay->out.readable && !relay->in.readable)
		close_relay(relay, false);
}

/* Returns how much was sent, or -1 once the receiver is gone and the flow has ended. */
static ssize_t forward(struct flow *flow, const char *data, size_t length)
{
	ssize_t sent = send(flow->to, data, length, MSG_NOSIGNAL);

	if (sent < 0 && errno != EAGAIN && errno != EINTR) {
		/* The receiver's last bytes may still be waiting in the other direction. */
		end_flow(flow);
		return -1;
	}
	gateway_connection_count(flow->relay->connection, flow == &flow->relay->out,
				 (size_t)MAX(sent, 0));
	return MAX(sent, 0);
}

static void on_readable(evutil_socket_t fd, short what UNUSED, void *context)
{
	struct flow *flow = context;
	char chunk[CHUNK];
	ssize_t length = recv(fd, chunk, sizeof(chunk), 0), sent;

	if (length < 0 && errno != EAGAIN && errno != EINTR) {
		close_relay(flow->relay, true);
	} else if (length == 0) {
		end_flow(flow);
	} else if (length > 0 && (sent = forward(flow, chunk, (size_t)length)) >= 0 &&
		   sent < length) {
		buffer_add(&flow->held, chunk + sent, (size_t)(length - sent));
		event_del(flow->readable);
		event_add(flow->writable, NULL);
	}
}

static void on_writable(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct flow *flow = context;
	ssize_t sent = forward(flow, flow->held.data, flow->held.length);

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
	struct event_base *loop = relay->connection->service->loop;

	*flow = (struct flow){
		.relay = relay,
		.to = to,
		.readable = loop_on_readable(loop, from, on_readable, flow),
		.writable = event_new(loop, to, EV_WRITE | EV_PERSIST, on_writable, flow),
	};
}

void relay_start(struct gateway_connection *connection)
{
	struct relay *relay = xcalloc(1, sizeof(*relay));

	relay->connection = connection;
	start_flow(&relay->out, relay, connection->client, connection->server);
	start_flow(&relay->in, relay, connection->server, connection->client);
}
