/* Prints the jail's commits and its other work. */
#ifndef TUI_CLI_WORK_H
#define TUI_CLI_WORK_H

#include "core/review/branch.h"

void print_commits(const struct branch *, const char *indent);
void print_work(struct review *, struct work *);
void print_work_as_json(const struct work *);
/* These print one line on stderr, for commands that do not list the work. */
void warn_of_work(const struct work *);
void warn_if_behind(const struct session *);

#endif
