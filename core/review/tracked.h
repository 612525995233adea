/* Which paths a workspace's git index has. Zero, with the workspace set, is one not yet read. */
#ifndef CORE_REVIEW_TRACKED_H
#define CORE_REVIEW_TRACKED_H

#include "core/base/buffer.h"

struct tracked {
	const char *workspace; /* Borrowed. */
	bool is_read;
	struct buffer text;
	size_t *names, count; /* Offsets into the text, sorted by name. */
};

bool tracked_has(struct tracked *, const char *path, bool is_folder); /* A folder: a file in it. */
void tracked_free(struct tracked *);

#endif
