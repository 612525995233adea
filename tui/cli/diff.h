/* The command that prints changes as a patch. */
#ifndef TUI_CLI_DIFF_H
#define TUI_CLI_DIFF_H

#include "core/review/change.h"

/* Opens the change, prints it, and closes it. On a terminal its text is escaped. */
int print_patch(struct change *, const struct overlay *, struct error *);

#endif
