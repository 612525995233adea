#include "core/gateway/mcp/stdio.h"

#include <sys/socket.h>

#include "core/gateway/mcp/filter.h"

#define READ_BYTES (256 << 10)
#define READS_PER_TURN 16      /* Then the relay yields to the gateway's other work. */
#define UNSENT_MAX (256 << 10) /* With more than this to write, its source is not read. */
#define EDGE_BYTES 4096	       /* How much of each end of an oversized line is kept. */

/* A pipe or socket. A socket may be in blocking mode, which belongs to the jail. */
struct stream {
	int fd; /* -1 once it has ended. */
	bool is_pipe;
	struct event *ready;
	struct buffer bytes;
};

/* The client or the server. */
struct party {
	struct stream in, out;
	bool may_read;	    /* It is cleared when a read would block. */
	struct buffer head; /* The start of an oversized line, while the rest is skipped. */
	size_t sent;	    /* The part of `out.bytes` that is written already. */
	size_t replies;	    /* How much the filter has answered since `out.bytes` was empty. */
};

struct relay {
	struct service *service;
	uint64_t id;
	struct mcp_channel *channel;
	struct party parties[2]; /* By enum mcp_side. */
	struct event *again, *server_deaf;
	bool is_advancing;
};

static const size_t line_max[] = {
	[MCP_CLIENT] = MCP_CLIENT_MESSAGE_MAX, [MCP_SERVER] = MCP_SERVER_MESSAGE_MAX
};

static enum mcp_side opposite(enum mcp_side side)
{
	return side == MCP_CLIENT ? MCP_SERVER : MCP_CLIENT;
}

static size_t unsent(const struct party *party)
{
	return party->out.bytes.length - party->sent;
}

/* There is no shutdown(), since it would also end the copies that other processes have. */
static void stream_close(struct stream *stream)
{
	loop_drop(&stream->ready);
	close_fd(&stream->fd);
	buffer_free(&stream->bytes);
}

static void close_output(struct relay *self, enum mcp_side side)
{
	if (side == MCP_SERVER)
		loop_drop(&self->server_deaf);
	stream_close(&self->parties[side].out);
	self->parties[side].sent = self->parties[side].replies = 0;
}

static void on_output(void *context, const struct mcp_output *output)
{
	struct relay *self = context;
	struct party *to = &self->parties[output->to];

	if (!self->is_advancing)
		event_active(self->again, EV_TIMEOUT, 0);
	if (output->delivery == MCP_DROP || to->out.fd < 0)
		return;
	if (output->delivery == MCP_REPLY || output->delivery == MCP_REJECT)
		to->replies += output->length;
	if (output->owner && !to->out.bytes.length) {
		buffer_free(&to->out.bytes);
		to->out.bytes = *output->owner;
		*output->owner = (struct buffer){ 0 };
	} else {
		buffer_add(&to->out.bytes, output->data, output->length);
	}
	buffer_add_byte(&to->out.bytes, '\n');
}

/* Drops all but the last bytes of an oversized line. */
static void skip(struct party *party, struct buffer *line)
{
	if (!party->head.length)
		buffer_add(&party->head, line->data, EDGE_BYTES);
	if (line->length > EDGE_BYTES)
		buffer_consume(line, line->length - EDGE_BYTES);
}

/* The line has no newline. It is left empty. */
static void submit(struct relay *self, enum mcp_side from, struct buffer *line)
{
	struct party *party = &self->parties[from];

	if (party->head.length || line->length > line_max[from]) {
		scoped_free char *problem =
			xasprintf("is longer than %zu MiB", line_max[from] >> 20);

		skip(party, line);
		mcp_channel_refuse(self->channel, from, problem, &party->head, line);
		buffer_free(&party->head);
	} else {
		mcp_channel_take(self->channel, from, line);
	}
	buffer_free(line);
}

/* Each byte is searched once and copied once, however the line arrives. */
static void split_lines(struct relay *self, enum mcp_side from, const char *data, size_t length)
{
	struct party *party = &self->parties[from];
	struct buffer *line = &party->in.bytes;
	const char *end = data + length;

	for (const char *newline; (newline = memchr(data, '\n', (size_t)(end - data)));
	     data = newline + 1) {
		buffer_add(line, data, (size_t)(newline - data));
		submit(self, from, line);
	}
	if (data < end)
		buffer_add(line, data, (size_t)(end - data));
	if (party->head.length || line->length > line_max[from])
		skip(party, line);
}

/*
 * What a party is sent by the other does not stop it from being read. A client that writes all its
 * requests before it reads a response would otherwise wait for ever.
 */
static bool wants_input(const struct relay *self, enum mcp_side from)
{
	const struct party *party = &self->parties[from];

	return party->in.fd >= 0 && unsent(&self->parties[opposite(from)]) < UNSENT_MAX &&
	       MIN(party->replies, unsent(party)) < UNSENT_MAX;
}

static void read_from(struct relay *self, enum mcp_side from)
{
	static char chunk[READ_BYTES];
	struct party *party = &self->parties[from];
	struct stream *in = &party->in;
	ssize_t got = in->is_pipe ? read(in->fd, chunk, sizeof(chunk))
				  : recv(in->fd, chunk, sizeof(chunk), MSG_DONTWAIT);

	party->may_read = got > 0;
	if (got > 0) {
		split_lines(self, from, chunk, (size_t)got);
	} else if (got == 0 || errno != EAGAIN) {
		if (in->bytes.length)
			submit(self, from, &in->bytes);
		stream_close(in);
	}
}

static void write_to(struct relay *self, enum mcp_side to)
{
	struct party *party = &self->parties[to];
	struct stream *out = &party->out;
	const char *data = buffer_text(&out->bytes) + party->sent;
	ssize_t sent;

	if (!unsent(party))
		return;
	sent = out->is_pipe ? write(out->fd, data, unsent(party))
			    : send(out->fd, data, unsent(party), MSG_DONTWAIT | MSG_NOSIGNAL);
	if (sent < 0 && errno != EAGAIN) {
		close_output(self, to);
		return;
	}
	party->sent += (size_t)MAX(sent, 0);
	if (!unsent(party)) {
		buffer_free(&out->bytes);
		party->sent = party->replies = 0;
	} else if (party->sent > 4 * unsent(party) && unsent(party) < UNSENT_MAX) {
		buffer_consume(&out->bytes, party->sent);
		party->sent = 0;
	}
}

/* An end of input is passed on after the last message, and a broken pipe is passed back at once. */
static void pass_ends(struct relay *self, enum mcp_side from)
{
	struct party *source = &self->parties[from], *sink = &self->parties[opposite(from)];

	if (sink->out.fd < 0)
		stream_close(&source->in);
	else if (source->in.fd < 0 && !unsent(sink) && !mcp_channel_held(self->channel, from))
		close_output(self, opposite(from));
}

static void set_event(struct event *event, bool wanted)
{
	if (event && wanted)
		event_add(event, NULL);
	else if (event)
		event_del(event);
}

static void close_relay(struct relay *self)
{
	mcp_channel_close(self->channel);
	for (enum mcp_side side = MCP_CLIENT; side <= MCP_SERVER; side++) {
		close_output(self, side);
		stream_close(&self->parties[side].in);
		buffer_free(&self->parties[side].head);
	}
	loop_drop(&self->again);
	service_report(self->service,
		       &(struct gateway_report){ .kind = REPORT_CLOSED, .id = self->id });
	service_stop_sending(self->service);
	free(self);
}

static bool can_read(const struct relay *self, enum mcp_side from)
{
	return self->parties[from].may_read && wants_input(self, from);
}

static void advance(struct relay *self)
{
	bool has_more = true;

	self->is_advancing = true;
	for (int reads = 0; has_more && reads < READS_PER_TURN; reads++) {
		for (enum mcp_side side = MCP_CLIENT; side <= MCP_SERVER; side++)
			if (can_read(self, side))
				read_from(self, side);
		write_to(self, MCP_SERVER);
		write_to(self, MCP_CLIENT);
		has_more = can_read(self, MCP_CLIENT) || can_read(self, MCP_SERVER);
	}
	self->is_advancing = false;
	for (enum mcp_side side = MCP_CLIENT; side <= MCP_SERVER; side++)
		pass_ends(self, side);
	if (self->parties[MCP_CLIENT].out.fd < 0 && self->parties[MCP_SERVER].out.fd < 0) {
		close_relay(self);
		return;
	}
	for (enum mcp_side side = MCP_CLIENT; side <= MCP_SERVER; side++) {
		set_event(self->parties[side].in.ready, wants_input(self, side));
		set_event(self->parties[side].out.ready, unsent(&self->parties[side]));
	}
	if (has_more)
		loop_soon(self->again, 0);
}

static void on_ready(evutil_socket_t fd, short what, void *context)
{
	struct relay *self = context;

	for (enum mcp_side side = MCP_CLIENT; side <= MCP_SERVER; side++)
		self->parties[side].may_read |= (what & EV_READ) && fd == self->parties[side].in.fd;
	/* The end of a pipe that is for writing becomes "readable" when it loses its last reader.
	 */
	if ((what & EV_READ) && fd == self->parties[MCP_SERVER].out.fd)
		close_output(self, MCP_SERVER);
	advance(self);
}

static void stream_open(struct stream *stream, int *fd, short what, struct relay *self)
{
	stream->fd = take_fd(fd);
	stream->is_pipe =
		recv(stream->fd, NULL, 0, MSG_DONTWAIT | MSG_PEEK) < 0 && errno == ENOTSOCK;
	stream->ready =
		event_new(self->service->loop, stream->fd, what | EV_PERSIST, on_ready, self);
}

void mcp_stdio_start(struct service *service, const struct gateway_order *order, int fds[4])
{
	struct mcp_filter *filter;
	struct relay *self;

	/* A descriptor is missing if the process had no room for it. */
	if (fds[3] < 0) {
		service_report(service,
			       &(struct gateway_report){ .kind = REPORT_CLOSED, .id = order->id });
		return;
	}
	self = xcalloc(1, sizeof(*self));
	*self = (struct relay){ service, order->id,
				.again = evtimer_new(service->loop, on_ready, self) };
	for (size_t side = MCP_CLIENT; side <= MCP_SERVER; side++) {
		stream_open(&self->parties[side].in, &fds[2 * side], EV_READ, self);
		stream_open(&self->parties[side].out, &fds[2 * side + 1], EV_WRITE, self);
		/* A FIFO whose writer had left before it was opened never causes an event. */
		self->parties[side].may_read = true;
	}
	self->server_deaf =
		loop_on_readable(service->loop, self->parties[MCP_SERVER].out.fd, on_ready, self);
	filter = mcp_filter_new(service, order->mcp.server, order->mcp.identity.hex, MCP_STREAM);
	self->channel = mcp_channel_open(filter, order->id, on_output, self);
	mcp_filter_release(filter);
	service->sending++;
	advance(self);
}
