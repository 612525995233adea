/* Copies the scripts that the user's global git hooks name outside their own directory. */
#ifndef CORE_SETUP_GIT_HOOKS_H
#define CORE_SETUP_GIT_HOOKS_H

#include "core/setup/git_carry.h"

/* The host's directory `source` is at `path` in the jail. Copies go only beneath `top`. */
void git_hooks_carry_named(const struct git_carry *, const char *source, const char *path,
			   const char *top);

#endif
