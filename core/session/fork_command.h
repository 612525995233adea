/* Chooses the command that a fork starts with: for an assistant, one that continues its
 * conversation. */
#ifndef CORE_SESSION_FORK_COMMAND_H
#define CORE_SESSION_FORK_COMMAND_H

#include "core/session/fork_files.h"

/* Replaces the `argv` that the fork has from its origin, and says so. The files must be copied. */
int fork_command_choose(struct session *fork, const struct fork_files *, struct strlist *notices,
			struct error *);

#endif
