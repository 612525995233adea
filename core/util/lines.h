/* Reads a file that may still be growing, one whole line at a time. */
#ifndef CORE_UTIL_LINES_H
#define CORE_UTIL_LINES_H

#include "core/util/buffer.h"

struct lines {
	int fd;	      /* Owned. */
	size_t limit; /* The longest line accepted. */
	size_t start, searched;
	struct buffer pending;
};

/*
 * Returns 1 with a line, without its newline and valid until the next call; 0 when no whole line
 * is left for now; -1 with errno set, to EFBIG for a line past the limit.
 */
int lines_next(struct lines *, const char **line, size_t *length);
void lines_close(struct lines *);

/* The offset just after the last newline before `end`, or 0. Sets errno. */
off_t lines_start_before(int fd, off_t end);
/* Reads the last line of a file that ends with a newline; nothing if it is empty. Sets errno. */
int lines_read_last(int fd, struct buffer *line);

#define scoped_lines scoped(lines_close) struct lines

#endif
