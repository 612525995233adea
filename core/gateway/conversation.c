#include "core/gateway/conversation.h"

#include <stdio.h>

#include "core/event/command_line.h"
#include "core/gateway/model_api.h"
#include "core/gateway/websocket.h"
#include "core/util/hash.h"
#include "core/util/utf8.h"
#include "core/util/zstd.h"

#define RECORDED_BYTES_MAX 4000
#define REPORTED_MAX 4096

struct conversation {
	struct gateway_connection *connection;
	struct buffer request, response;
	bool request_is_too_long, response_is_too_long;
	struct websocket frames;
	struct model_reply reply;
	struct hasher *turn_hasher; /* It is set while the new turns of a request are hashed. */
};

struct conversation *conversation_new(struct gateway_connection *connection)
{
	struct conversation *self = xcalloc(1, sizeof(*self));

	self->connection = connection;
	return self;
}

static void add_text(struct gateway_report *report, const struct service *service, const char *text)
{
	scoped_buffer clean = { 0 };

	redact_start(service->redactor, &clean, text, strlen(text), RECORDED_BYTES_MAX,
		     *report->turn.command.hex ? REDACT_SCRIPT : REDACT_TEXT);
	buffer_truncate(&clean, RECORDED_BYTES_MAX);
	buffer_truncate(&clean, clean.length - utf8_unfinished(buffer_text(&clean), clean.length));
	memcpy(report->text, buffer_text(&clean), clean.length + 1);
}

static void report_turn(const struct conversation *self, struct turn turn, const char *name,
			const char *text)
{
	struct service *service = self->connection->service;
	struct gateway_report report = { .kind = REPORT_TURN,
					 .id = self->connection->id,
					 .turn = turn };

	report.turn.length = strlen(text);
	snprintf(report.name, sizeof(report.name), "%s", name);
	if (service->config->records_text)
		add_text(&report, service, text);
	service_report(service, &report);
}

static const char *find_suspicion(struct service *service, const char *text)
{
	struct secret found = { 0 };
	struct error ignored;

	if (!service->injections &&
	    secrets_parse(&service->injections, service->config->injection_rules, &ignored) < 0)
		return "";
	return secrets_scan(service->injections, text, strlen(text), &found) ? found.name : "";
}

static void on_turn(void *context, bool is_result, const char *text)
{
	const struct conversation *self = context;

	if (self->turn_hasher)
		hasher_add_field(self->turn_hasher, text, strlen(text));
	else
		report_turn(self, (struct turn){ .role = is_result ? TURN_RESULT : TURN_PROMPT },
			    is_result ? find_suspicion(self->connection->service, text) : "", text);
}

/* The turns of a request that is retried are reported only once. */
static void read_request(struct conversation *self)
{
	struct table *reported = &self->connection->service->reported_requests;
	scoped_json *request =
		json_loadb(buffer_text(&self->request), self->request.length, JSON_ALLOW_NUL, NULL);
	struct digest digest;
	size_t before;

	self->turn_hasher = hasher_new();
	before = model_api_read_request(request, on_turn, self);
	hasher_add(self->turn_hasher, &before, sizeof(before));
	hasher_add(self->turn_hasher, &self->request.length, sizeof(self->request.length));
	digest = hasher_finish(self->turn_hasher);
	self->turn_hasher = NULL;
	if (reported->count >= REPORTED_MAX)
		table_free(reported, NULL);
	if (!table_put(reported, digest.hex, reported))
		model_api_read_request(request, on_turn, self);
}

static void gather(struct buffer *buffer, bool *is_too_long, const char *data, size_t length)
{
	*is_too_long |= buffer->length + length > CONVERSATION_BYTES_MAX;
	if (*is_too_long)
		buffer_free(buffer);
	else
		buffer_add(buffer, data, length);
}

static void gather_request(void *context, const char *data, size_t length)
{
	struct conversation *self = context;

	gather(&self->request, &self->request_is_too_long, data, length);
}

static void decompress_request(struct conversation *self)
{
	scoped_buffer packed = self->request;
	struct zstd_decoder *decoder = zstd_decoder_new();

	self->request = (struct buffer){ 0 };
	zstd_decoder_feed(decoder, packed.data, packed.length, gather_request, self);
	zstd_decoder_free(decoder);
}

void conversation_send(struct conversation *self, const char *data, size_t length, bool is_last)
{
	if (!self)
		return;
	gather_request(self, data, length);
	if (is_last && text_starts(buffer_text(&self->request), ZSTD_MAGIC))
		decompress_request(self);
	if (is_last && self->request.length)
		read_request(self);
	if (is_last) {
		buffer_free(&self->request);
		self->request_is_too_long = false;
	}
}

static void report_reply(struct conversation *self)
{
	struct model_reply *reply = &self->reply;

	if (reply->text.length || reply->input_tokens || reply->output_tokens)
		report_turn(self,
			    (struct turn){ TURN_REPLY, .input_tokens = reply->input_tokens,
					   .output_tokens = reply->output_tokens },
			    "", buffer_text(&reply->text));
	for (const struct tool_call *call = reply->calls; call < reply->calls + reply->call_count;
	     call++) {
		scoped_free char *command = model_api_command(call);
		/* The journal has the masked command, and a hash of a password can be guessed. */
		scoped_free char *masked =
			command ? redact_text(self->connection->service->redactor, command,
					      REDACT_SCRIPT)
				: NULL;

		report_turn(
			self,
			(struct turn){ TURN_CALL,
				       .command = command ? command_line_digest(masked ?: command)
							  : (struct digest){ "" } },
			call->name, command ? command : buffer_text(&call->arguments));
	}
	model_reply_clear(reply);
}

static void read_json(struct conversation *self, const char *data, size_t length)
{
	scoped_json *event = json_loadb(data, length, JSON_ALLOW_NUL, NULL);

	model_api_read_event(&self->reply, event);
	if (self->reply.is_complete)
		report_reply(self);
}

void conversation_receive(struct conversation *self, const char *data, size_t length,
			  bool is_stream)
{
	size_t done = 0;

	if (!self || !length)
		return;
	gather(&self->response, &self->response_is_too_long, data, length);
	if (!is_stream || self->response_is_too_long || !memchr(data, '\n', length))
		return;
	for (const char *line, *end; (end = memchr(line = self->response.data + done, '\n',
					    self->response.length - done));) {
		done = (size_t)(end + 1 - self->response.data);
		line += text_starts(line, "data:") ? strlen("data:") : 0;
		if (line[*line == ' '] == '{')
			read_json(self, line, (size_t)(end - line));
	}
	buffer_consume(&self->response, done);
}

void conversation_receive_frames(struct conversation *self, const char *data, size_t length)
{
	scoped_buffer payload = { 0 };

	if (self)
		websocket_unmask(&self->frames, data, length, &payload);
	conversation_receive(self, payload.data, payload.length, true);
}

void conversation_end(struct conversation **place)
{
	struct conversation *self = *place;

	if (!self)
		return;
	if (self->response.length)
		read_json(self, self->response.data, self->response.length);
	report_reply(self);
	buffer_free(&self->request);
	buffer_free(&self->response);
	free(self);
	*place = NULL;
}
