/* Command patterns: globs, word by word. */
#ifndef CORE_POLICY_COMMAND_PATTERN_H
#define CORE_POLICY_COMMAND_PATTERN_H

#include "core/util/buffer.h"
#include "core/util/text.h"

/* Splits at blanks. Quotes join words, and a backslash makes the next character literal. */
int command_pattern_parse(struct strlist *words, const char *pattern, struct error *);

/* Returns the length of a shell line up to its first unquoted |, & or ;. */
size_t command_pattern_command_length(const char *line);
/*
 * Matches the first word against name and the rest against argv from its second item. With
 * skip_options, options that have at most one value each may come before any word.
 */
bool command_pattern_match(const struct strlist *words, const char *name,
			   const struct strlist *argv, bool skip_options);
/* Appends the pattern that matches this command alone. */
void command_pattern_add_exact(struct buffer *, const char *name, const struct strlist *argv);

#endif
