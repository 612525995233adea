/* Three-way merges for a persistent file that two sessions have changed. Nothing here does I/O. */
#ifndef CORE_SETUP_PERSISTENT_MERGE_H
#define CORE_SETUP_PERSISTENT_MERGE_H

#include "core/util/buffer.h"

/*
 * Appends `stored` with the changes from `base` to `ours` applied. A .jsonl file is merged by line,
 * and a JSON object by key. On a conflict, and for any other file, `ours` wins.
 */
void persistent_merge(struct buffer *out, const char *name, const struct buffer *base,
		      const struct buffer *ours, const struct buffer *stored);

#endif
