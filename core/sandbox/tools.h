/* Adds the programs on the user's PATH to a mount plan, with only the files that they need. */
#ifndef CORE_SANDBOX_TOOLS_H
#define CORE_SANDBOX_TOOLS_H

#include "core/sandbox/plan.h"

/*
 * `beside` names the siblings of a bin directory that are added with it, such as lib. `command` is
 * the program as the user typed it.
 */
void tools_add(struct mount_plan *, const char *search_path, const char *command,
	       const struct strlist *beside);

#endif
