#include "core/gateway/model_api.h"

#define TEXT_BYTES_MAX (1 << 20)
#define NESTING_MAX 8

#define at(object, key) json_object_get(object, key)

bool model_api_matches_path(const char *target)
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

static void tell(const json_t *value, bool is_result, model_api_turn_fn *visit, void *context)
{
	scoped_buffer text = { 0 };

	add_strings(&text, value, 0);
	if (text.length || is_result)
		visit(context, is_result, buffer_text(&text));
}

static bool is_the_models(const json_t *turn)
{
	const char *type = field_text(turn, "type");

	return field_is(turn, "role", "assistant") || field_is(turn, "role", "model") ||
	       text_ends(type, "_call") || text_equal(type, "reasoning");
}

static void read_turn(const json_t *turn, model_api_turn_fn *visit, void *context)
{
	const json_t *parts = at(turn, "parts") ? at(turn, "parts") : at(turn, "content");

	if (text_ends(field_text(turn, "type"), "_call_output") || field_is(turn, "role", "tool")) {
		tell(at(turn, "output") ? at(turn, "output") : parts, true, visit, context);
		return;
	}
	if (*field_text(turn, "role") && !field_is(turn, "role", "user"))
		return;
	if (json_is_string(parts))
		tell(parts, false, visit, context);
	for (size_t i = 0; i < json_array_size(parts); i++) {
		const json_t *part = json_array_get(parts, i);

		if (field_is(part, "type", "tool_result"))
			tell(at(part, "content"), true, visit, context);
		else if (at(part, "functionResponse"))
			tell(at(at(part, "functionResponse"), "response"), true, visit, context);
		else
			tell(at(part, "text"), false, visit, context);
	}
}

size_t model_api_read_request(const json_t *request, model_api_turn_fn *visit, void *context)
{
	const json_t *body = at(request, "request") ? at(request, "request") : request;
	const json_t *turns = at(body, "messages")   ? at(body, "messages")
			      : at(body, "contents") ? at(body, "contents")
						     : at(body, "input");
	size_t first = json_array_size(turns);

	if (json_is_string(turns))
		tell(turns, false, visit, context);
	while (first && !is_the_models(json_array_get(turns, first - 1)))
		first--;
	for (size_t i = first; i < json_array_size(turns); i++)
		read_turn(json_array_get(turns, i), visit, context);
	return first;
}

/* A name starts a call. Arguments, whole or a piece of their text, go to the latest. */
static void add_to_call(struct model_reply *reply, const char *name, const json_t *arguments)
{
	scoped_free char *text =
		json_object_size(arguments) ? json_dumps(arguments, JSON_COMPACT) : NULL;

	if (*name && reply->call_count < MODEL_API_CALLS_MAX)
		reply->calls[reply->call_count++].name = xstrndup(name, 64);
	if (reply->call_count && (text || json_is_string(arguments)))
		add_bounded(&reply->calls[reply->call_count - 1].arguments,
			    text ? text : json_string_value(arguments));
}

/* One of Anthropic's content blocks, OpenAI's output items or Gemini's parts. */
static void read_part(struct model_reply *reply, const json_t *part)
{
	const json_t *function =
		at(part, "functionCall") ? at(part, "functionCall") : at(part, "function");

	if (function)
		add_to_call(reply, field_text(function, "name"),
			    at(function, "args") ? at(function, "args")
						 : at(function, "arguments"));
	else if (*field_text(part, "name"))
		add_to_call(reply, field_text(part, "name"),
			    at(part, "input") ? at(part, "input") : at(part, "arguments"));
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

	reply->input_tokens = input > reply->input_tokens ? input : reply->input_tokens;
	reply->output_tokens = output > reply->output_tokens ? output : reply->output_tokens;
}

void model_api_read_event(struct model_reply *reply, const json_t *event)
{
	const char *type = field_text(event, "type");
	const json_t *body = at(event, "response")  ? at(event, "response")
			     : at(event, "message") ? at(event, "message")
						    : event;
	const json_t *choice = json_array_get(at(body, "choices"), 0);
	const json_t *said = at(choice, "delta") ? at(choice, "delta") : at(choice, "message");

	for (size_t i = 0; i < json_array_size(event); i++)
		if (json_is_object(json_array_get(event, i)))
			model_api_read_event(reply, json_array_get(event, i));
	read_usage(reply, at(body, "usage") ? at(body, "usage") : at(body, "usageMetadata"));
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
		read_parts(reply, at(event, "output") ? at(event, "output") : at(event, "content"));
	reply->is_complete |=
		text_equal(type, "response.completed") || text_equal(type, "message_stop");
}

/* Codex's code mode has the arguments inside a call in JavaScript. */
char *model_api_command(const struct tool_call *call)
{
	const char *start = strchr(buffer_text(&call->arguments), '{');
	scoped_json *arguments = start ? json_loads(start, JSON_DISABLE_EOF_CHECK, NULL) : NULL;
	const json_t *command =
		at(arguments, "command") ? at(arguments, "command") : at(arguments, "cmd");

	command = json_is_array(command) ? json_array_get(command, json_array_size(command) - 1)
					 : command;
	return xstrdup_or_null(json_string_value(command));
}

void model_reply_clear(struct model_reply *reply)
{
	for (size_t i = 0; i < reply->call_count; i++) {
		free(reply->calls[i].name);
		buffer_free(&reply->calls[i].arguments);
	}
	buffer_free(&reply->text);
	memset(reply, 0, sizeof(*reply));
}
