/*
 * Excerpts: the few settings that the jail gets from a file that is not copied whole, such as the
 * MCP servers in a file that also has a login. `assistant.excerpts` lists them.
 */
#ifndef CORE_SETUP_ASSISTANT_EXCERPTS_H
#define CORE_SETUP_ASSISTANT_EXCERPTS_H

#include "core/setup/assistant_config.h"

/* Adds a config_file for each. A file that cannot be read is recorded as left out. */
void excerpts_load(struct config *);
/*
 * Puts the excerpt into the jail's own version of its file. With `is_for_one_run`, the file also
 * lists what was added, so that the two functions below can tell it from what the jail adds.
 */
void excerpt_merge(const struct config_file *, json_t *inside, bool is_for_one_run);
/* Takes the excerpt out of a file that is to be kept, because its placeholders end with the run. */
void excerpt_remove(struct buffer *text);
/* Adds the excerpt that is in `from` to a newer version of the file. */
void excerpt_transfer(struct buffer *text, const struct buffer *from);

#endif
