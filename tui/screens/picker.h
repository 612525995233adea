/* The start screen, which lists earlier sessions and the assistants that can start a new one. */
#ifndef TUI_SCREENS_PICKER_H
#define TUI_SCREENS_PICKER_H

#include "core/util/text.h"
#include "tui/config/settings.h"
#include "tui/terminal/screen.h"

/*
 * Appends the subcommand and arguments that the user chose, or nothing. The cursor starts on the
 * session with `first_id`, or for "" on the newest that runs in the workspace.
 */
int picker_run(const struct settings *, const char *workspace, const char *first_id,
	       struct strlist *argv, struct error *);

#endif
