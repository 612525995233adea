/* How the command line shows the jail's commits and its other work. */
#ifndef TUI_CLI_WORK_H
#define TUI_CLI_WORK_H

#include "core/review/branch.h"

void print_commits(const struct branch *); /* Each with all that it changes. */
void print_work(struct review *, struct work *);
void print_work_as_json(const struct work *);
/* For a command that leaves it out. */
void mention_work(const struct work *);
void mention_if_behind(const struct session *);

#endif
