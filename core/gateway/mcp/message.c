#include "core/gateway/mcp/message.h"

#include "core/util/hash.h"
#include "core/util/utf8.h"

#define ID_BYTES_MAX 1024
#define SALVAGE_END_BYTES (2 * ID_BYTES_MAX)
#define META "io.modelcontextprotocol/"
#define SPACE " \t\r\n"

static const struct {
	const char *name;
	enum mcp_method method;
} methods[] = {
	{ "tools/call", METHOD_CALL },
	{ "tools/list", METHOD_LIST },
	{ "resources/read", METHOD_READ },
	{ "sampling/createMessage", METHOD_SAMPLE },
	{ "elicitation/create", METHOD_ELICIT },
	{ "notifications/cancelled", METHOD_CANCELLED },
	{ "notifications/tools/list_changed", METHOD_LIST_CHANGED },
	{ "tasks/get", METHOD_TASK_GET },
	{ "tasks/cancel", METHOD_TASK_CANCEL },
	{ "tasks/result", METHOD_TASK_RESULT },
	{ "notifications/tasks", METHOD_TASK_STATUS },
	{ "notifications/tasks/status", METHOD_TASK_STATUS },
};

int mcp_method_parse(struct json_span name, enum mcp_method *out, struct error *err)
{
	scoped_free char *text = json_span_copy(name);

	*out = METHOD_OTHER;
	if (!text)
		return error_set(err, "has a method that is not a string without NULs");
	for (size_t i = 0; i < ARRAY_SIZE(methods); i++) {
		if (text_equal(text, methods[i].name))
			*out = methods[i].method;
		else if (json_span_is_folded(name, methods[i].name))
			return error_set(err, "has the method %s in another case", methods[i].name);
	}
	return 0;
}

int mcp_members(struct json_span object, const char *const *names, struct json_span *out,
		struct error *err)
{
	struct json_cursor member = json_span_enter(object);
	int status = 0;

	for (size_t i = 0; names[i]; i++)
		out[i] = (struct json_span){ 0 };
	while (json_cursor_next(&member))
		for (size_t i = 0; names[i]; i++) {
			if (json_span_is(member.key, names[i]))
				out[i] = member.value;
			else if (json_span_is_folded(member.key, names[i]))
				status = error_set(err, "has the key \"%s\" in another case",
						   names[i]);
		}
	return status;
}

static bool is_id(struct json_span id)
{
	const enum json_kind kind = json_span_kind(id);

	return (kind == JSON_KIND_STRING || kind == JSON_KIND_NUMBER) && id.length <= ID_BYTES_MAX;
}

static int read_envelope(struct mcp_message *self, struct json_span whole, struct error *err)
{
	static const char *const names[] = { "jsonrpc", "method", "id", "params",
					     "result",	"error",  NULL };
	struct json_span found[ARRAY_SIZE(names)];
	bool may_lack_id;

	if (json_span_kind(whole) == JSON_KIND_ARRAY)
		return error_set(err, "is a batch. Send each request by itself");
	if (mcp_members(whole, names, found, err) < 0)
		return -1;
	if (!json_span_is(found[0], "2.0"))
		return error_set(err, "is not JSON-RPC 2.0");
	self->id = found[2];
	self->params = found[3];
	self->result = found[4];
	/* Some libraries write the member that they do not use as null. */
	if (json_span_kind(found[5]) != JSON_KIND_NULL)
		self->error = found[5];
	if (self->error.data && json_span_kind(self->result) == JSON_KIND_NULL)
		self->result = (struct json_span){ 0 };
	if (!!found[1].data + !!self->result.data + !!self->error.data != 1)
		return error_set(err, "must have exactly one of method, result and error");
	/* An error has a null id if the request's id could not be read. */
	may_lack_id = self->error.data ? json_span_kind(self->id) <= JSON_KIND_NULL
				       : found[1].data && !self->id.data;
	if (!may_lack_id && !is_id(self->id))
		return error_set(err, "needs an id that is a string or number of at most %d bytes",
				 ID_BYTES_MAX);
	if (!found[1].data) {
		self->shape = SHAPE_RESPONSE;
		return 0;
	}
	self->shape = self->id.data ? SHAPE_REQUEST : SHAPE_NOTIFICATION;
	return mcp_method_parse(found[1], &self->method, err);
}

int mcp_message_parse(struct mcp_message *self, bool is_line, struct error *err)
{
	struct json_span whole;
	const enum json_fault fault = json_scan(buffer_text(&self->bytes), self->bytes.length,
						JSON_KEYS_UNIQUE, &whole, err);
	int status;

	if (fault != JSON_FAULT_NONE)
		status = error_wrap(err, "is not strict JSON");
	/* Python and Node.js end a line there, and would read a nested object as a message. */
	else if (is_line && memchr(whole.data, '\r', whole.length))
		status = error_set(err, "has a carriage return in the middle of its line");
	else
		status = read_envelope(self, whole, err);
	if (status < 0)
		err->code = fault == JSON_FAULT_SYNTAX ? RPC_PARSE_ERROR : RPC_INVALID_REQUEST;
	return status;
}

/* Returns the address after the string that starts at `at`, or `end`. */
static const char *skip_string(const char *at, const char *end)
{
	for (at++; at < end && *at != '"'; at++)
		at += *at == '\\' && at + 1 < end;
	return at < end ? at + 1 : end;
}

/* Reads the id that follows a key's colon. The buffer ends with a NUL. */
static struct json_span read_id(const char *at, const char *end)
{
	struct json_span id = { 0 };
	struct error ignored;
	const char *stop;

	at += strspn(at, SPACE);
	stop = *at == '"' ? skip_string(at, end) : at + strspn(at, "0123456789+-.eE");
	if (stop == end ||
	    json_scan(at, (size_t)(stop - at), JSON_KEYS_ANY, &id, &ignored) != JSON_FAULT_NONE ||
	    !is_id(id))
		return (struct json_span){ 0 };
	return id;
}

static void salvage_start(struct mcp_message *self, const char *at, const char *end)
{
	for (ptrdiff_t depth = 0; at < end;) {
		const char *key = at;

		if (*at != '"') {
			depth += is_one_of(*at, "{[") - is_one_of(*at, "}]");
			at++;
			continue;
		}
		at = skip_string(at, end);
		at += strspn(at, SPACE);
		if (depth != 1 || *at != ':')
			continue;
		if (text_starts(key, "\"id\"") && !self->id.data)
			self->id = read_id(at + 1, end);
		else if (text_starts(key, "\"method\""))
			self->shape = SHAPE_REQUEST;
		else if (!self->shape &&
			 (text_starts(key, "\"result\"") || text_starts(key, "\"error\"")))
			self->shape = SHAPE_RESPONSE;
	}
}

/* The TypeScript SDK writes the id last. It is the envelope's if only one brace follows it. */
static struct json_span salvage_end(const struct buffer *bytes)
{
	const char *end = buffer_text(bytes) + bytes->length;
	int braces = 0;

	for (size_t back = 1; back <= MIN(bytes->length, SALVAGE_END_BYTES) && braces < 2; back++) {
		const char *at = end - back;

		braces += *at == '}';
		if (braces == 1 && text_starts(at, "\"id\":"))
			return read_id(at + strlen("\"id\":"), end);
	}
	return (struct json_span){ 0 };
}

static bool names_protocol(const struct buffer *bytes)
{
	return memmem(buffer_text(bytes), bytes->length, "\"jsonrpc\"", strlen("\"jsonrpc\""));
}

void mcp_message_salvage(struct mcp_message *self, const struct buffer *start,
			 const struct buffer *end)
{
	const char *at = buffer_text(start) + strspn(buffer_text(start), "\xef\xbb\xbf" SPACE);

	self->shape = SHAPE_UNKNOWN;
	self->id = (struct json_span){ 0 };
	/* A line of a server's log may quote a message, or be JSON with an id of its own. */
	if (*at != '{' || !(names_protocol(start) || names_protocol(end)))
		return;
	salvage_start(self, at, buffer_text(start) + start->length);
	if (!self->id.data && start != end)
		self->id = salvage_end(end);
}

void mcp_message_free(struct mcp_message *self)
{
	buffer_free(&self->bytes);
	*self = (struct mcp_message){ 0 };
}

char *mcp_id_key(struct json_span id)
{
	scoped_buffer scratch = { 0 };
	scoped_free char *text = json_span_copy(id);
	struct json_text decoded;

	if (text)
		return xasprintf("\"%s", text);
	if (json_span_kind(id) == JSON_KIND_STRING) {
		decoded = json_span_text(id, &scratch);
		return xasprintf("#%s", hash_bytes(decoded.data, decoded.length).hex);
	}
	if (json_span_kind(id) != JSON_KIND_NUMBER)
		return xstrdup("");
	buffer_add(&scratch, id.data, id.length);
	if (strpbrk(scratch.data, ".eE"))
		return xasprintf("%.17g", strtod(scratch.data, NULL));
	return buffer_take(&scratch);
}

bool mcp_params_are_stateless(struct json_span params)
{
	return json_span_member(json_span_member(params, "_meta"), META "protocolVersion").data;
}

static void add_start(struct buffer *out, struct json_span id)
{
	buffer_add_text(out, "{\"jsonrpc\":\"2.0\",\"id\":");
	if (id.data)
		buffer_add(out, id.data, id.length);
	else
		buffer_add_text(out, "null");
}

static void add_string(struct buffer *out, const char *text)
{
	scoped_buffer valid = { 0 };
	scoped_json *string = NULL;
	scoped_free char *quoted = NULL;

	utf8_repair(&valid, text, strlen(text));
	string = json_string(buffer_text(&valid));
	quoted = json_dumps(string, JSON_ENCODE_ANY);
	buffer_add_text(out, quoted);
}

void mcp_add_error(struct buffer *out, struct json_span id, int code, const char *text)
{
	add_start(out, id);
	buffer_printf(out, ",\"error\":{\"code\":%d,\"message\":", code);
	add_string(out, text);
	buffer_add_text(out, "}}");
}

void mcp_add_tool_error(struct buffer *out, struct json_span id, bool is_stateless,
			const char *text)
{
	add_start(out, id);
	buffer_printf(out, ",\"result\":{%s\"content\":[{\"type\":\"text\",\"text\":",
		      is_stateless ? "\"resultType\":\"complete\"," : "");
	add_string(out, text);
	buffer_add_text(out, "}],\"isError\":true}}");
}

void mcp_add_result(struct buffer *out, struct json_span id, const char *json)
{
	add_start(out, id);
	buffer_printf(out, ",\"result\":%s}", json);
}

void mcp_add_ping(struct buffer *out, struct json_span id)
{
	add_start(out, id);
	buffer_add_text(out, ",\"method\":\"ping\"}");
}

/* Appends a member to an object that is being written, unless its value is missing. */
static void add_member(struct buffer *out, const char *key, struct json_span value)
{
	if (!value.data)
		return;
	buffer_printf(out, "%s\"%s\":", out->data[out->length - 1] == '{' ? "" : ",", key);
	buffer_add(out, value.data, value.length);
}

void mcp_add_list_request(struct buffer *out, const char *id, struct json_span call_params,
			  struct json_span cursor)
{
	static const char *const copied[] = { META "protocolVersion", META "clientInfo",
					      META "clientCapabilities" };
	const struct json_span meta = json_span_member(call_params, "_meta");

	buffer_printf(out, "{\"jsonrpc\":\"2.0\",\"id\":\"%s\",", id);
	buffer_add_text(out, "\"method\":\"tools/list\",\"params\":{");
	if (mcp_params_are_stateless(call_params)) {
		buffer_add_text(out, "\"_meta\":{");
		for (size_t i = 0; i < ARRAY_SIZE(copied); i++)
			add_member(out, copied[i], json_span_member(meta, copied[i]));
		buffer_add_byte(out, '}');
	}
	add_member(out, "cursor", cursor);
	buffer_add_text(out, "}}");
}
