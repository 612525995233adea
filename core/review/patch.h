/* Writes changes as patches that `git apply` accepts. */
#ifndef CORE_REVIEW_PATCH_H
#define CORE_REVIEW_PATCH_H

#include "core/review/change.h"

enum patch_part {
	PATCH_HEADER,
	PATCH_RANGE,
	PATCH_CONTEXT,
	PATCH_REMOVED,
	PATCH_ADDED,
	PATCH_BINARY
};

/* Gets one line at a time, with its newline, as raw bytes. */
struct patch_sink {
	void (*line)(void *context, enum patch_part, const char *text, size_t length);
	void *context;
	bool skip_binary; /* Print "Binary files differ" instead of a binary patch. */
};

/* The change must be open. */
int patch_write(const struct change *, const struct overlay *, const struct patch_sink *,
		struct error *);

#endif
