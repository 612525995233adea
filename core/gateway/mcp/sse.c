#include "core/gateway/mcp/sse.h"

#include "core/gateway/mcp/filter.h"
#include "core/util/text.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define FIELDS_BYTES_MAX (64 << 10)

static size_t line_length(const char *text, size_t length)
{
	size_t used = strcspn(text, "\r\n");

	while (used < length && !text[used])
		used += 1 + strcspn(text + used + 1, "\r\n");
	return MIN(used, length);
}

/* Returns where the line's value starts, or 0 if it is another field. */
static size_t value_of(const struct buffer *line, const char *name)
{
	size_t at = strlen(name);

	if (!text_starts(line->data, name) || (at < line->length && line->data[at] != ':'))
		return 0;
	return at == line->length ? at : at + 1 + (line->data[at + 1] == ' ');
}

static void take_field(struct sse_splitter *self)
{
	const struct buffer *line = &self->line;
	size_t data = value_of(line, "data"), name = value_of(line, "event");

	if (data) {
		buffer_add_text(&self->data, self->has_data ? "\n" : "");
		buffer_add(&self->data, line->data + data, line->length - data);
		self->has_data = true;
	} else if (name || value_of(line, "id") || value_of(line, "retry")) {
		buffer_printf(&self->fields, "%s\n", line->data);
	}
	if (name) {
		buffer_truncate(&self->name, 0);
		buffer_add_text(&self->name, line->data + name);
	}
}

enum sse_piece sse_split(struct sse_splitter *self, const struct buffer *in, size_t *at)
{
	struct buffer *line = &self->line;

	while (*at < in->length) {
		size_t length;
		bool is_comment;

		*at += self->follows_return && in->data[*at] == '\n';
		self->follows_return = false;
		length = line_length(in->data + *at, in->length - *at);
		buffer_add(line, in->data + *at, length);
		*at += length;
		if (line->length + self->data.length > MCP_SERVER_MESSAGE_MAX ||
		    self->fields.length > FIELDS_BYTES_MAX)
			return SSE_TOO_LONG;
		if (*at == in->length)
			break;
		self->follows_return = in->data[(*at)++] == '\r';
		if (!self->has_begun && text_starts(buffer_text(line), BYTE_ORDER_MARK))
			buffer_consume(line, strlen(BYTE_ORDER_MARK));
		self->has_begun = true;
		if (!line->length)
			return SSE_EVENT;
		is_comment = *line->data == ':';
		take_field(self);
		buffer_truncate(line, 0);
		if (is_comment)
			return SSE_COMMENT;
	}
	return SSE_MORE;
}

void sse_clear_event(struct sse_splitter *self)
{
	buffer_free(&self->line);
	buffer_free(&self->fields);
	buffer_free(&self->name);
	buffer_free(&self->data);
	self->has_data = false;
}

void sse_splitter_free(struct sse_splitter *self)
{
	sse_clear_event(self);
	*self = (struct sse_splitter){ 0 };
}

void sse_add_event(struct buffer *out, const char *fields, const char *data, size_t length)
{
	buffer_add_text(out, fields);
	for (size_t at = 0; data && at <= length;) {
		const char *end = memchr(data + at, '\n', length - at) ?: data + length;

		buffer_add_text(out, "data: ");
		buffer_add(out, data + at, (size_t)(end - data) - at);
		buffer_add_byte(out, '\n');
		at = (size_t)(end - data) + 1;
	}
	buffer_add_byte(out, '\n');
}
