/* Writes the jail's text into a learned profile. */
#ifndef CORE_DETECT_LEARNED_YAML_H
#define CORE_DETECT_LEARNED_YAML_H

#include "core/util/buffer.h"
#include "core/util/text.h"

/* Appends a YAML string. A byte that is not UTF-8, which YAML cannot hold, becomes a `?` glob. */
void learned_yaml_text(struct buffer *, const char *text);
/* These two append nothing for an empty list. */
void learned_yaml_list(struct buffer *, const char *key, const struct strlist *items);
void learned_yaml_comment(struct buffer *, const char *title, const struct strlist *actions);

#endif
