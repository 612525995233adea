#include "core/gateway/conversation.h"

#include <stdio.h>

#include "core/event/command_line.h"
#include "core/gateway/websocket.h"
#include "core/util/hash.h"
#include "core/util/json.h"
#include "core/util/utf8.h"
#include "core/util/zstd.h"

#define RECORDED_BYTES_MAX 4000
#define REPORTED_MAX 4096
#define CALLS_MAX 64
#define TEXT_BYTES_MAX (1 << 20)
#define NESTING_MAX 8
#define at(object, key) json_object_get(object, key)

struct tool_call {
	char *name;
	struct buffer arguments; /* JSON, or the text of a free-form tool. */
};

/* A model's answer, gathered from a whole response or from the events of a stream. */
struct model_reply {
	struct buffer text;
	struct tool_call calls[CALLS_MAX];
	size_t call_count;
	uint64_t input_tokens, output_tokens;
	bool is_complete; /* The stream has sent its last event. */
};

struct conversation {
	struct gateway_connection *connection;
	struct buffer request, response;
	bool request_is_too_long, response_is_too_long;
	struct websocket frames;
	struct model_reply reply;
};

bool conversation_is_model_path(const char *target)
{
	static const char *const endings[] = { "/messages", "/responses", "/chat/completions",
					       ":generateContent", ":streamGenerateContent" };
	scoped_free char *path = xstrndup(target, strcspn(target, "?"));

	for (size_t i = 0; i < ARRAY_SIZE(endings); i++)
		if (text_ends(path, endings[i]))
			return true;
	return false;
}

static void add_bounded(struct buffer *out, const char *text)
{
	buffer_add(out, text, strnlen(text, TEXT_BYTES_MAX - out->length));
}

/* Appends every string in the value, except the names of types and the data of images. */
static void add_strings(struct buffer *out, const json_t *value, int depth)
{
	const char *key;
	json_t *item;

	if (json_is_string(value)) {
		add_bounded(out, out->length ? "\n" : "");
		add_bounded(out, json_string_value(value));
	}
	for (size_t i = 0; depth < NESTING_MAX && i < json_array_size(value); i++)
		add_strings(out, json_array_get(value, i), depth + 1);
	json_object_foreach((json_t *)value, key, item)
		if (depth < NESTING_MAX &&
		    text_index((const char *[]){ "type", "source", "image_url", "inlineData",
						 "cache_control", NULL },
			       key) < 0)
			add_strings(out, item, depth + 1);
}

static void report_turn(const struct conversation *self, struct turn turn, const char *name,
			const char *text)
{
	struct service *service = self->connection->service;
	struct gateway_report report = { .kind = REPORT_TURN,
					 .id = self->connection->id,
					 .turn = turn };
	scoped_buffer clean = { 0 };

	report.turn.length = strlen(text);
	snprintf(report.name, sizeof(report.name), "%s", name);
	/* A prompt may become the task in the session's status. */
	if (service->config->records_text || turn.role == TURN_PROMPT)
		redact_start(service->redactor, &clean, text, strlen(text), RECORDED_BYTES_MAX,
			     *turn.command.hex ? REDACT_SCRIPT : REDACT_TEXT);
	buffer_truncate(&clean, RECORDED_BYTES_MAX);
	memcpy(report.text, buffer_text(&clean),
	       clean.length - utf8_unfinished(buffer_text(&clean), clean.length));
	service_report(service, &report);
}

static const char *find_suspicion(struct service *service, const char *text)
{
	const char *rule = service_find_injection(service, text, strlen(text), false);

	return rule ? rule : "";
}

static void take_turn(const struct conversation *self, const json_t *value, bool is_result)
{
	scoped_buffer strings = { 0 };
	const char *text;

	add_strings(&strings, value, 0);
	if (!strings.length && !is_result)
		return;
	text = buffer_text(&strings);
	report_turn(self, (struct turn){ .role = is_result ? TURN_RESULT : TURN_PROMPT },
		    is_result ? find_suspicion(self->connection->service, text) : "", text);
}

static bool is_from_model(const json_t *turn)
{
	const char *type = field_text(turn, "type");

	return field_is(turn, "role", "assistant") || field_is(turn, "role", "model") ||
	       text_ends(type, "_call") || text_equal(type, "reasoning");
}

static void read_turn(const struct conversation *self, const json_t *turn)
{
	const json_t *parts = at(turn, "parts") ?: at(turn, "content");

	if (text_ends(field_text(turn, "type"), "_call_output") || field_is(turn, "role", "tool")) {
		take_turn(self, at(turn, "output") ?: parts, true);
		return;
	}
	if (*field_text(turn, "role") && !field_is(turn, "role", "user"))
		return;
	if (json_is_string(parts))
		take_turn(self, parts, false);
	for (size_t i = 0; i < json_array_size(parts); i++) {
		const json_t *part = json_array_get(parts, i);

		if (field_is(part, "type", "tool_result"))
			take_turn(self, at(part, "content"), true);
		else if (at(part, "functionResponse"))
			take_turn(self, at(at(part, "functionResponse"), "response"), true);
		else
			take_turn(self, at(part, "text"), false);
	}
}

/* Reports the prompts and tool results that follow the model's last turn. */
static void read_new_turns(const struct conversation *self, const json_t *request)
{
	const json_t *body = at(request, "request") ?: request;
	const json_t *turns = at(body, "messages") ?: at(body, "contents") ?: at(body, "input");
	size_t first = json_array_size(turns);

	if (json_is_string(turns))
		take_turn(self, turns, false);
	while (first && !is_from_model(json_array_get(turns, first - 1)))
		first--;
	for (size_t i = first; i < json_array_size(turns); i++)
		read_turn(self, json_array_get(turns, i));
}

/* A name starts a call. Arguments, whole or a piece of their text, go to the latest. */
static void add_to_call(struct model_reply *reply, const char *name, const json_t *arguments)
{
	scoped_free char *text =
		json_object_size(arguments) ? json_dumps(arguments, JSON_COMPACT) : NULL;

	if (*name && reply->call_count < CALLS_MAX)
		reply->calls[reply->call_count++].name = xstrndup(name, 64);
	if (reply->call_count && (text || json_is_string(arguments)))
		add_bounded(&reply->calls[reply->call_count - 1].arguments,
			    text ? text : json_string_value(arguments));
}

/* One of Anthropic's content blocks, OpenAI's output items or Gemini's parts. */
static void read_part(struct model_reply *reply, const json_t *part)
{
	const json_t *function = at(part, "functionCall") ?: at(part, "function");

	if (function)
		add_to_call(reply, field_text(function, "name"),
			    at(function, "args") ?: at(function, "arguments"));
	else if (*field_text(part, "name"))
		add_to_call(reply, field_text(part, "name"),
			    at(part, "input") ?: at(part, "arguments"));
	else if (at(part, "partial_json"))
		add_to_call(reply, "", at(part, "partial_json"));
	else if (!field_flag(part, "thought"))
		add_bounded(&reply->text, field_text(part, "text"));
	for (size_t i = 0;
	     field_is(part, "type", "message") && i < json_array_size(at(part, "content")); i++)
		add_bounded(&reply->text,
			    field_text(json_array_get(at(part, "content"), i), "text"));
}

static void read_parts(struct model_reply *reply, const json_t *parts)
{
	for (size_t i = 0; i < json_array_size(parts); i++)
		read_part(reply, json_array_get(parts, i));
}

static uint64_t sum(const json_t *usage, const char *const *keys)
{
	uint64_t total = 0;

	for (; *keys; keys++)
		total += (uint64_t)field_number(usage, *keys) & UINT32_MAX;
	return total;
}

/* Streams repeat their counts, which only grow. */
static void read_usage(struct model_reply *reply, const json_t *usage)
{
	uint64_t input = sum(usage, (const char *[]){ "input_tokens", "cache_read_input_tokens",
						      "cache_creation_input_tokens",
						      "prompt_tokens", "promptTokenCount", NULL });
	uint64_t output =
		sum(usage, (const char *[]){ "output_tokens", "completion_tokens",
					     "candidatesTokenCount", "thoughtsTokenCount", NULL });

	reply->input_tokens = MAX(reply->input_tokens, input);
	reply->output_tokens = MAX(reply->output_tokens, output);
}

/* Reads an event of a stream, or a whole response. */
static void read_event(struct model_reply *reply, const json_t *event)
{
	const char *type = field_text(event, "type");
	const json_t *body = at(event, "response") ?: at(event, "message") ?: event;
	const json_t *choice = json_array_get(at(body, "choices"), 0);
	const json_t *said = at(choice, "delta") ?: at(choice, "message");

	for (size_t i = 0; i < json_array_size(event); i++)
		if (json_is_object(json_array_get(event, i)))
			read_event(reply, json_array_get(event, i));
	read_usage(reply, at(body, "usage") ?: at(body, "usageMetadata"));
	read_parts(reply, at(at(json_array_get(at(body, "candidates"), 0), "content"), "parts"));
	add_bounded(&reply->text, field_text(said, "content"));
	read_parts(reply, at(said, "tool_calls"));
	if (text_equal(type, "content_block_start"))
		read_part(reply, at(event, "content_block"));
	else if (text_equal(type, "content_block_delta"))
		read_part(reply, at(event, "delta"));
	else if (text_equal(type, "response.output_item.done"))
		read_part(reply, at(event, "item"));
	else if (body == event)
		read_parts(reply, at(event, "output") ?: at(event, "content"));
	reply->is_complete |=
		text_equal(type, "response.completed") || text_equal(type, "message_stop");
}

/* Codex's code mode has the arguments inside a call in JavaScript. */
static char *command_of(const struct tool_call *call)
{
	const char *start = strchr(buffer_text(&call->arguments), '{');
	scoped_json *arguments = start ? json_loads(start, JSON_DISABLE_EOF_CHECK, NULL) : NULL;
	const json_t *command = at(arguments, "command") ?: at(arguments, "cmd");

	command = json_is_array(command) ? json_array_get(command, json_array_size(command) - 1)
					 : command;
	return xstrdup_or_null(json_string_value(command));
}

static void model_reply_clear(struct model_reply *reply)
{
	for (size_t i = 0; i < reply->call_count; i++) {
		free(reply->calls[i].name);
		buffer_free(&reply->calls[i].arguments);
	}
	buffer_free(&reply->text);
	memset(reply, 0, sizeof(*reply));
}

struct conversation *conversation_new(struct gateway_connection *connection)
{
	struct conversation *self = xcalloc(1, sizeof(*self));

	self->connection = connection;
	return self;
}

/* The turns of a request that is retried are reported only once. */
static void read_request(struct conversation *self)
{
	struct table *reported = &self->connection->service->reported_requests;
	scoped_json *request =
		json_loadb(buffer_text(&self->request), self->request.length, JSON_ALLOW_NUL, NULL);

	if (reported->count >= REPORTED_MAX)
		table_free(reported, NULL);
	if (!table_put(reported, hash_bytes(self->request.data, self->request.length).hex,
		       reported))
		read_new_turns(self, request);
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
	if (!is_last)
		return;
	if (text_starts(buffer_text(&self->request), ZSTD_MAGIC))
		decompress_request(self);
	if (self->request.length)
		read_request(self);
	buffer_free(&self->request);
	self->request_is_too_long = false;
}

static void report_reply(struct conversation *self)
{
	struct model_reply *reply = &self->reply;

	if (reply->text.length || reply->input_tokens || reply->output_tokens)
		report_turn(self,
			    (struct turn){ TURN_REPLY, .input_tokens = reply->input_tokens,
					   .output_tokens = reply->output_tokens },
			    "", buffer_text(&reply->text));
	array_foreach(const struct tool_call, call, reply->calls, reply->call_count) {
		scoped_free char *command = command_of(call);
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

	read_event(&self->reply, event);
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
