/*
 * Adds the programs on the user's PATH to a mount plan, and no more of their surroundings than they
 * need.
 */
#ifndef CORE_SANDBOX_TOOLS_H
#define CORE_SANDBOX_TOOLS_H

#include "core/sandbox/plan.h"

/*
 * `beside` names what comes along from beside a directory called bin. `command` is as the user gave
 * it.
 */
void tools_add(struct mount_plan *, const char *search_path, const char *command,
	       const struct strlist *beside);

#endif
