#include "core/util/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

char *buffer_reserve(struct buffer *buffer, size_t extra)
{
	size_t needed = buffer->length + extra + 1;

	if (!buffer->data || needed > buffer->capacity) {
		buffer->capacity = MAX(needed, buffer->capacity * 2 + 32);
		buffer->data = xrealloc(buffer->data, buffer->capacity, 1);
	}
	return buffer->data + buffer->length;
}

void buffer_commit(struct buffer *buffer, size_t written)
{
	buffer->length += written;
	buffer->data[buffer->length] = '\0';
}

void buffer_add(struct buffer *buffer, const void *data, size_t length)
{
	char *end = buffer_reserve(buffer, length);

	if (length)
		memcpy(end, data, length);
	buffer_commit(buffer, length);
}

void buffer_add_text(struct buffer *buffer, const char *text)
{
	buffer_add(buffer, text, strlen(text));
}

void buffer_add_byte(struct buffer *buffer, int byte)
{
	const char value = (char)byte;

	buffer_add(buffer, &value, 1);
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
	va_list args;
	char *room = buffer_reserve(buffer, 0);
	size_t available = buffer->capacity - buffer->length;
	int length;

	va_start(args, format);
	length = vsnprintf(room, available, format, args);
	va_end(args);
	if (length < 0)
		abort();
	if ((size_t)length >= available) {
		va_start(args, format);
		vsnprintf(buffer_reserve(buffer, (size_t)length), (size_t)length + 1, format, args);
		va_end(args);
	}
	buffer->length += (size_t)length;
}

void buffer_truncate(struct buffer *buffer, size_t length)
{
	if (length >= buffer->length)
		return;
	buffer->length = length;
	buffer->data[length] = '\0';
}

void buffer_consume(struct buffer *buffer, size_t length)
{
	length = MIN(length, buffer->length);
	if (!length)
		return;
	buffer->length -= length;
	memmove(buffer->data, buffer->data + length, buffer->length + 1);
}

const char *buffer_text(const struct buffer *buffer)
{
	return buffer->data ? buffer->data : "";
}

char *buffer_take(struct buffer *buffer)
{
	char *text = buffer->data ? buffer->data : xstrdup("");

	*buffer = (struct buffer){ 0 };
	return text;
}

bool buffer_equal(const struct buffer *a, const struct buffer *b)
{
	return a->length == b->length && memcmp(buffer_text(a), buffer_text(b), a->length) == 0;
}

void buffer_free(struct buffer *buffer)
{
	free(buffer->data);
	*buffer = (struct buffer){ 0 };
}
