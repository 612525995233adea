#include "core/workspace/text_file.h"

#include "core/util/file.h"

int text_read(struct text *text, int fd, struct error *err)
{
	struct stat status;

	if (fd >= 0 && fstat(fd, &status) == 0 && status.st_size > TEXT_SIZE_MAX)
		return 0;
	if (fd >= 0 && file_read_all(fd, &text->bytes, TEXT_SIZE_MAX) < 0) {
		buffer_truncate(&text->bytes, 0);
		return errno == EFBIG ? 0 : error_errno(err, "read");
	}
	if (memchr(buffer_text(&text->bytes), '\0', text->bytes.length))
		return 0;
	text_split(text);
	return 1;
}

void text_split(struct text *text)
{
	const char *data = buffer_text(&text->bytes), *end = data + text->bytes.length;
	size_t slots = 0;

	*array_push(text->starts, slots) = 0;
	for (const char *at = data; at < end;) {
		const char *newline = memchr(at, '\n', (size_t)(end - at));

		at = newline ? newline + 1 : end;
		*array_push(text->starts, slots) = (size_t)(at - data);
	}
	text->count = slots - 1;
}

const char *text_lines(const struct text *text, size_t first, size_t count, size_t *length)
{
	*length = count ? text->starts[first + count] - text->starts[first] : 0;
	return buffer_text(&text->bytes) + (count ? text->starts[first] : 0);
}

void text_set(struct text *text, const struct buffer *bytes)
{
	buffer_add(&text->bytes, buffer_text(bytes), bytes->length);
	text_split(text);
}

void text_free(struct text *text)
{
	buffer_free(&text->bytes);
	free(text->starts);
	*text = (struct text){ 0 };
}
