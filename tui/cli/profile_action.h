/* Reads the action that an option of `profile check` asks about. */
#ifndef TUI_CLI_PROFILE_ACTION_H
#define TUI_CLI_PROFILE_ACTION_H

#include "core/policy/policy.h"

/* Returns 1, or 0 if the option names no kind of action. Free the action even after a failure. */
int profile_action_read(struct action *, const struct policy *, const char *workspace,
			const char *option, const char *value, struct error *);

#endif
