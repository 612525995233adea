/* Path patterns in gitignore syntax. */
#ifndef CORE_POLICY_GLOB_H
#define CORE_POLICY_GLOB_H

#include "core/util/buffer.h"
#include "core/util/text.h"

struct path_pattern {
	char *glob;
	bool negated, only_dirs;
	bool anchored; /* It matches the whole path, not just the last name. */
};

bool glob_matches(const char *glob, const char *text);		 /* As fnmatch with no flags. */
bool globs_match(const struct strlist *globs, const char *text); /* Whether any of them does. */
/* Returns false, with nothing to free, for a line that is blank or a comment. */
bool path_pattern_parse(struct path_pattern *, const char *line, size_t length);
/* Matches exactly this relative path. The caller has to try its parent directories. */
bool path_pattern_matches(const struct path_pattern *, const char *path, bool is_dir);
/* Appends text, escaped so that it matches only itself in any kind of pattern. */
void glob_add_literal(struct buffer *, const char *text);

#endif
