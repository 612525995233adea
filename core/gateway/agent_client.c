#include "core/gateway/agent_client.h"

#include "core/gateway/agent_parse.h"
#include "core/gateway/link.h"
#include "core/util/channel.h"
#include "core/util/file.h"

#define REQUEST_BYTES_MAX (LINK_BUFFER_MAX / 2)

struct agent_client {
	struct link link;
	struct agent_parser parser;
	int channel;
	struct event *answers;
	bool is_waiting; /* The supervisor has a request. */
};

static void close_client(struct agent_client *self)
{
	loop_drop(&self->answers);
	link_close(&self->link);
	close(self->link.fd);
	close(self->channel);
	free(self);
}

static void add_status(struct agent_client *self, enum agent_message status)
{
	ssh_add_uint32(&self->link.out, 1);
	buffer_add_byte(&self->link.out, status);
}

/* Returns 1 if it handled a message, 0 if none is complete, or -1 to end the connection. */
static int take_message(struct agent_client *self)
{
	struct ssh_bytes input = ssh_bytes_of(&self->link.in);
	const uint64_t length = ssh_take_number(&input, sizeof(uint32_t));
	const struct ssh_bytes message = ssh_take_bytes(&input, length);
	struct agent_request request;
	enum agent_step step;

	if (input.has_failed)
		return length > REQUEST_BYTES_MAX ? -1 : 0;
	step = agent_parse(&self->parser, message, &request);
	buffer_consume(&self->link.in, sizeof(uint32_t) + length);
	self->is_waiting = step == AGENT_STEP_SUBMIT;
	if (self->is_waiting)
		return channel_send(self->channel, &request, sizeof(request), NULL, 0) < 0 ? -1 : 1;
	add_status(self, step == AGENT_STEP_SUCCEED ? SSH_AGENT_SUCCESS : SSH_AGENT_FAILURE);
	return 1;
}

static void advance(struct agent_client *self)
{
	int result = 1;

	link_write(&self->link);
	while (result > 0 && !self->is_waiting && !self->link.out.length) {
		result = take_message(self);
		link_write(&self->link);
	}
	if (result < 0 || self->link.ended || self->link.write_closed)
		close_client(self);
	else
		link_arm(&self->link);
}

static void on_socket(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct agent_client *self = context;

	self->link.may_read = true;
	link_read(&self->link);
	advance(self);
}

static void on_answer(evutil_socket_t channel, short what UNUSED, void *context)
{
	struct agent_client *self = context;
	scoped_buffer reply = { 0 };
	scoped_fd int file = -1;
	char byte;

	if (channel_receive(channel, &byte, 1, &file, 1) <= 0) {
		close_client(self);
		return;
	}
	if (file >= 0 && file_read_all(file, &reply, AGENT_MESSAGE_BYTES_MAX) == 0)
		ssh_add_string(&self->link.out, ssh_bytes_of(&reply));
	else
		add_status(self, SSH_AGENT_FAILURE);
	self->is_waiting = false;
	advance(self);
}

void agent_client_start(struct event_base *loop, int socket, int channel)
{
	struct agent_client *self = xcalloc(1, sizeof(*self));

	self->channel = channel;
	self->answers = loop_on_readable(loop, channel, on_answer, self);
	link_open(&self->link, loop, socket, NULL, on_socket, self);
	link_arm(&self->link);
}
