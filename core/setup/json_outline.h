/*
 * Loads a few dotted keys from a JSON file that may be large, as ~/.claude.json is. An outline is a
 * tree of the members that lead to those keys, with an offset and a length in place of each value.
 */
#ifndef CORE_SETUP_JSON_OUTLINE_H
#define CORE_SETUP_JSON_OUTLINE_H

#include "core/setup/assistant_config.h"

/*
 * Returns NULL unless the file is plain JSON of at most `limit` bytes. With `remembers`, a large
 * file's outline is kept in the state directory, and is used again until the file changes.
 */
json_t *json_outline_load(const struct config *, const char *path, const struct strlist *keys,
			  size_t limit, bool remembers);

#endif
