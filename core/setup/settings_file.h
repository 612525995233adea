/*
 * Another program's settings file as a tree, which can be edited and written back in the same
 * format. Comments are not kept, because they often hold old tokens.
 */
#ifndef CORE_SETUP_SETTINGS_FILE_H
#define CORE_SETUP_SETTINGS_FILE_H

#include "core/policy/policy.h"
#include "core/setup/settings_node.h"

struct settings_file {
	enum settings_format format;
	struct settings_node root;
};

/* Finds the format that mounts.formats gives a path. Returns false if there is none. */
bool settings_format_of(const struct policy *, const char *path, enum settings_format *out);

/*
 * Accepts a byte order mark, CRLF and an empty text. An error starts with `name` and the line, and
 * quotes nothing from the file. Free the file even after a failure.
 */
int settings_parse(struct settings_file *, enum settings_format, const char *name,
		   const struct buffer *text, struct error *);
void settings_write(struct buffer *out, const struct settings_file *);
void settings_file_free(struct settings_file *);
#define scoped_settings_file scoped(settings_file_free) struct settings_file

#endif
