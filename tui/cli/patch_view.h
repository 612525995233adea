/* Prints patches: raw into a pipe or a file, and escaped and coloured on a terminal. */
#ifndef TUI_CLI_PATCH_VIEW_H
#define TUI_CLI_PATCH_VIEW_H

#include "core/review/change.h"

/* The change must be open. */
int patch_view_print(const struct change *, const struct overlay *, struct error *);

#endif
