/* What other commands print in the same words as `changes`. */
#ifndef TUI_CLI_CHANGES_H
#define TUI_CLI_CHANGES_H

#include "core/review/branch.h"

void print_commits(const struct branch *, size_t first, const char *indent);
void follow_other_sessions(const struct session *, bool with_conflicts); /* catch_up_with_others */
void warn_if_behind(const struct session *);

#endif
