/* Makes the patterns, to free, with which a learned profile covers similar commands and files. */
#ifndef CORE_DETECT_LEARNED_PATTERNS_H
#define CORE_DETECT_LEARNED_PATTERNS_H

#include "core/policy/policy.h"

/* Returns a pattern like "git add *", or NULL for a program that can run or fetch anything. */
char *learned_wide_command(const struct policy *policy, const struct action *action);
/* Returns the exact command, with a wildcard for each path in /tmp, which differs in every run. */
char *learned_stable_command(const struct action *action);
char *learned_anchored(const char *path, size_t length, const char *ending);
char *learned_wide_path(const char *path);
/* Returns a pattern for a temporary file whose name has a number or a random part, or NULL. */
char *learned_stable_path(const char *path);

#endif
