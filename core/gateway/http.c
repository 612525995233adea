#include "core/gateway/http.h"

#include <strings.h>

#include "core/net/gateway_protocol.h"

static int on_line(http_parser *parser, const char *text, size_t length)
{
	buffer_add(&((struct http_message *)parser->data)->line, text, length);
	return 0;
}

/* The whole head is parsed in one call, so each name and value comes in one piece. */
static int on_name(http_parser *parser, const char *text, size_t length)
{
	struct http_message *message = parser->data;

	if (!message->has_head) {
		strlist_adopt(&message->names, xstrndup(text, length));
		strlist_add(&message->values, "");
	}
	return 0;
}

static int on_value(http_parser *parser, const char *text, size_t length)
{
	struct http_message *message = parser->data;

	while (length && (text[length - 1] == ' ' || text[length - 1] == '\t'))
		length--;
	if (!message->has_head) {
		free(message->values.items[message->values.count - 1]);
		message->values.items[message->values.count - 1] = xstrndup(text, length);
	}
	return 0;
}

static int on_head(http_parser *parser)
{
	struct http_message *message = parser->data;
	unsigned int status = parser->type == HTTP_RESPONSE ? parser->status_code : 200;

	message->has_head = true;
	message->bodiless |= status < 200 || status == 204 || status == 304;
	message->chunked = parser->flags & F_CHUNKED && !message->bodiless;
	return message->bodiless;
}

static int on_body(http_parser *parser, const char *data, size_t length)
{
	buffer_add(((struct http_message *)parser->data)->body, data, length);
	return 0;
}

static int on_complete(http_parser *parser)
{
	((struct http_message *)parser->data)->complete = true;
	http_parser_pause(parser, 1);
	return 0;
}

int http_refuse(struct http_message *message, int status, const char *problem)
{
	message->refusal = status;
	message->problem = problem;
	return -1;
}

static int parse(struct http_message *message, struct buffer *in, size_t length)
{
	static const http_parser_settings settings = {
		.on_url = on_line,
		.on_status = on_line,
		.on_header_field = on_name,
		.on_header_value = on_value,
		.on_headers_complete = on_head,
		.on_body = on_body,
		.on_message_complete = on_complete,
	};
	size_t used = http_parser_execute(&message->parser, &settings, buffer_text(in), length);
	enum http_errno code = HTTP_PARSER_ERRNO(&message->parser);

	buffer_consume(in, MIN(used, length));
	return code == HPE_OK || code == HPE_PAUSED
		       ? 0
		       : http_refuse(message, 400, http_errno_description(code));
}

static size_t count_headers(const struct http_message *message, const char *name)
{
	size_t count = 0;

	for (size_t i = 0; i < message->names.count; i++)
		count += strcasecmp(message->names.items[i], name) == 0;
	return count;
}

static int check_lines(struct http_message *message, const char *head, size_t length)
{
	for (size_t at = 0; at < length; at++) {
		if (!head[at] || (head[at] == '\r' && at + 1 < length && head[at + 1] != '\n') ||
		    (head[at] == '\n' && (!at || head[at - 1] != '\r')))
			return http_refuse(message, 400,
					   "a line does not end in CRLF, or has a NUL");
		if (head[at] == '\n' && at + 1 < length &&
		    (head[at + 1] == ' ' || head[at + 1] == '\t'))
			return http_refuse(message, 400, "a header is folded over lines");
	}
	return 0;
}

static int check_headers(struct http_message *message)
{
	const char *coding = http_header(message, "Transfer-Encoding");

	for (size_t i = 0; i < message->names.count; i++)
		if (strpbrk(message->names.items[i], " \t"))
			return http_refuse(message, 400, "a header's name has a space");
	if (count_headers(message, "Transfer-Encoding") + count_headers(message, "Content-Length") >
		    1 ||
	    (coding && (strcasecmp(coding, "chunked") != 0 || !message->parser.http_minor)))
		return http_refuse(message, 400, "its length could be read in two ways");
	if (!message->has_head || message->parser.http_major != 1)
		return http_refuse(message, 505, "it is not HTTP/1");
	if (count_headers(message, "Host") > 1)
		return http_refuse(message, 400, "it has two Host headers");
	return message->line.length > TARGET_LENGTH_MAX
		       ? http_refuse(message, 414, "its target is over 8 KiB")
		       : 1;
}

/* The parser knows only a fixed list of methods, so it is given `parser.method` instead. */
static int parse_method(struct http_message *message, struct buffer *in, size_t *length)
{
	size_t span = (size_t)method_span(in->data);
	scoped_free char *name = xstrndup(in->data, span);
	scoped_buffer known = { 0 };

	http_set_method(message, in->data[span] == ' ' ? name : "");
	if (message->problem)
		return -1;
	buffer_consume(in, span);
	*length -= span;
	buffer_add_text(&known, http_method_str((enum http_method)message->parser.method));
	return parse(message, &known, known.length);
}

int http_read_head(struct http_message *message, enum http_parser_type type, struct buffer *in)
{
	const char *end;
	size_t length;

	buffer_consume(in, strspn(buffer_text(in), "\r\n"));
	end = memmem(buffer_text(in), in->length, "\r\n\r\n", 4);
	length = end ? (size_t)(end + 4 - in->data) : in->length;
	if (check_lines(message, buffer_text(in), length) < 0)
		return -1;
	if (length > HTTP_HEAD_BYTES_MAX)
		return http_refuse(message, 431, "its headers are over 64 KiB");
	if (!end)
		return 0;
	if (text_starts(in->data, "PRI * HTTP/2"))
		return http_refuse(message, 505, "it is not HTTP/1");
	http_parser_init(&message->parser, type);
	message->parser.data = message;
	if (type == HTTP_REQUEST && parse_method(message, in, &length) < 0)
		return -1;
	return parse(message, in, length) < 0 ? -1 : check_headers(message);
}

int http_read_body(struct http_message *message, struct buffer *in, bool in_has_ended,
		   struct buffer *body)
{
	message->body = body;
	if (!message->complete && in->length && parse(message, in, in->length) < 0)
		return -1;
	message->is_cut_short = !message->complete && in_has_ended &&
				(parse(message, in, 0) < 0 || !message->complete);
	if (message->is_cut_short)
		return http_refuse(message, 400, "it was cut short");
	return message->complete;
}

const char *http_method(const struct http_message *message)
{
	return message->method;
}

void http_set_method(struct http_message *message, const char *name)
{
#define METHOD_NAME(number, symbol, text) #text,
	static const char *const names[] = { HTTP_METHOD_MAP(METHOD_NAME) NULL };
	int known = 0;

	while (names[known] && strcasecmp(names[known], name) != 0)
		known++;
	if (!method_is_valid(name)) {
		http_refuse(message, 400,
			    "its method is no token of up to 64 characters, or has * or |");
	} else if (names[known] && !text_equal(names[known], name)) {
		/* Servers disagree on whether "head" is HEAD, and so on where its response ends. */
		http_refuse(message, 400, "its method has to be in upper case");
	} else {
		memcpy(message->method, name, strlen(name) + 1);
		message->parser.method = (unsigned char)(names[known] ? known : HTTP_REPORT);
	}
}

const char *http_header(const struct http_message *message, const char *name)
{
	for (size_t i = 0; i < message->names.count; i++)
		if (strcasecmp(message->names.items[i], name) == 0)
			return message->values.items[i];
	return NULL;
}

/* A header without a name is one that has been removed. */
void http_set_header(struct http_message *message, const char *name, const char *value)
{
	for (size_t i = 0; i < message->names.count; i++)
		if (strcasecmp(message->names.items[i], name) == 0)
			*message->names.items[i] = '\0';
	if (value) {
		strlist_add(&message->names, name);
		strlist_add(&message->values, value);
	}
}

void http_set_length(struct http_message *message, size_t length)
{
	scoped_free char *text = xasprintf("%zu", length);

	http_set_header(message, "Transfer-Encoding", NULL);
	http_set_header(message, "Content-Length", text);
	message->chunked = false;
}

void http_add_headers(struct buffer *out, const struct http_message *message)
{
	for (size_t i = 0; i < message->names.count; i++)
		if (*message->names.items[i])
			buffer_printf(out, "%s: %s\r\n", message->names.items[i],
				      message->values.items[i]);
	buffer_add_text(out, "\r\n");
}

void http_add_body(struct buffer *out, const struct http_message *message, const char *data,
		   size_t length, bool is_last)
{
	if (message->chunked && length)
		buffer_printf(out, "%zx\r\n", length);
	buffer_add(out, data, length);
	if (message->chunked)
		buffer_printf(out, "%s%s", length ? "\r\n" : "", is_last ? "0\r\n\r\n" : "");
}

static void free_head(struct http_message *message)
{
	buffer_free(&message->line);
	strlist_free(&message->names);
	strlist_free(&message->values);
}

void http_clear(struct http_message *message)
{
	if (message->trailers)
		free_head(message->trailers);
	free(message->trailers);
	free_head(message);
	*message = (struct http_message){ 0 };
}

void http_free(struct http_message *message)
{
	if (message)
		http_clear(message);
	free(message);
}
