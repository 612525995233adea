/* A growable byte string that is always followed by a NUL. A zeroed struct is an empty buffer. */
#ifndef CORE_UTIL_BUFFER_H
#define CORE_UTIL_BUFFER_H

#include "core/util/memory.h"

struct buffer {
	char *data;
	size_t length, capacity;
};

void buffer_add(struct buffer *, const void *data, size_t length);
void buffer_add_text(struct buffer *, const char *text);
void buffer_add_byte(struct buffer *, int byte);
void buffer_printf(struct buffer *, const char *format, ...) PRINTF_LIKE(2, 3);
/* Returns room for `extra` more bytes. Then tell buffer_commit() how many were written. */
NEVER_NULL char *buffer_reserve(struct buffer *, size_t extra);
void buffer_commit(struct buffer *, size_t written);
void buffer_truncate(struct buffer *, size_t length);
void buffer_consume(struct buffer *, size_t length); /* Drops bytes from the front. */
NEVER_NULL const char *buffer_text(const struct buffer *);
NEVER_NULL char *buffer_take(struct buffer *); /* The caller frees it; the buffer is left empty. */
bool buffer_equal(const struct buffer *, const struct buffer *);
void buffer_free(struct buffer *);

#define scoped_buffer scoped(buffer_free) struct buffer

#endif
