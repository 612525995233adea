#include "core/util/lines.h"

#include "core/util/file.h"

int lines_next(struct lines *lines, const char **line, size_t *length)
{
	struct buffer *pending = &lines->pending;

	for (;;) {
		size_t unread = pending->length - lines->searched;
		char *end = unread ? memchr(pending->data + lines->searched, '\n', unread) : NULL;
		char chunk[65536];
		ssize_t got;

		if (end) {
			*end = '\0';
			*line = pending->data + lines->start;
			*length = (size_t)(end - *line);
			lines->start = lines->searched = lines->start + *length + 1;
			return 1;
		}
		buffer_consume(pending, lines->start);
		lines->start = 0;
		lines->searched = pending->length;
		if (pending->length > lines->limit) {
			errno = EFBIG;
			return -1;
		}
		got = TEMP_FAILURE_RETRY(read(lines->fd, chunk, sizeof(chunk)));
		if (got < 0)
			return -1;
		if (got == 0)
			break;
		buffer_add(pending, chunk, (size_t)got);
	}
	/* A writer may replace a partial last line, so it is read again next time. */
	if (pending->length && lseek(lines->fd, -(off_t)pending->length, SEEK_CUR) < 0)
		return -1;
	buffer_truncate(pending, 0);
	lines->searched = 0;
	return 0;
}

void lines_close(struct lines *lines)
{
	close_fd(&lines->fd);
	buffer_free(&lines->pending);
}

off_t lines_start_before(int fd, off_t end)
{
	while (end > 0) {
		char chunk[4096];
		size_t length = (size_t)MIN(end, (off_t)sizeof(chunk));
		const char *newline;

		end -= (off_t)length;
		if (pread(fd, chunk, length, end) != (ssize_t)length)
			return -1;
		newline = memrchr(chunk, '\n', length);
		if (newline)
			return end + (newline - chunk) + 1;
	}
	return 0;
}

int lines_read_last(int fd, struct buffer *line)
{
	off_t size = lseek(fd, 0, SEEK_END);
	off_t start = size > 0 ? lines_start_before(fd, size - 1) : size;

	if (start < 0 || lseek(fd, start, SEEK_SET) < 0 ||
	    file_read_all(fd, line, (size_t)(size - start)) < 0)
		return -1;
	if (line->length)
		buffer_truncate(line, line->length - 1);
	return 0;
}
