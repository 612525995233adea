/* The formats in which other programs keep their settings, each read into a JSON object. */
#ifndef CORE_UTIL_CONFIG_FORMAT_H
#define CORE_UTIL_CONFIG_FORMAT_H

#include "core/util/json.h"

enum config_format {
	FORMAT_JSON,
	FORMAT_JSONC,	 /* With comments, and commas before a closing bracket. */
	FORMAT_TOML,	 /* Version 1.1. Dates, times, inf and nan become strings. */
	FORMAT_DOTENV,	 /* NAME=VALUE on each line. */
	FORMAT_MARKDOWN, /* The single values at the top level of its YAML front matter. */
};

/* Accepts a byte order mark, CRLF and an empty text. An error starts with `name`. */
json_t *config_format_parse(enum config_format, const char *name, const struct buffer *text,
			    struct error *);
/* Like config_format_parse(), from a string. An error starts with `name` and the line. */
json_t *toml_parse(const char *name, const char *text, struct error *);
void config_format_write(enum config_format, struct buffer *, json_t *); /* As TOML or JSON. */

#endif
