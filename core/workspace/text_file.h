/* A file's content in memory, split into lines. A zeroed struct is an empty text. */
#ifndef CORE_WORKSPACE_TEXT_FILE_H
#define CORE_WORKSPACE_TEXT_FILE_H

#include "core/util/buffer.h"

/* A larger file is treated as binary, and is never read into memory. */
#define TEXT_SIZE_MAX (16 << 20)

struct text {
	struct buffer bytes;
	size_t *starts; /* The offset of each line, followed by the total length. */
	size_t count;
};

/*
 * Reads fd, where -1 stands for an empty file. Returns 1 for text, or 0 for a binary or oversized
 * file. The bytes of a binary file are still read, but are not split.
 */
int text_read(struct text *, int fd, struct error *);
void text_split(struct text *); /* Splits bytes that the caller filled in. */
void text_set(struct text *, const struct buffer *bytes); /* Copies and splits the bytes. */
/* Returns a range of lines, including their line endings. */
const char *text_lines(const struct text *, size_t first, size_t count, size_t *length);
void text_free(struct text *);

#define scoped_text scoped(text_free) struct text

#endif
