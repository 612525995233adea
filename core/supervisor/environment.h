/* The environment variables that the jail's commands start with. */
#ifndef CORE_SUPERVISOR_ENVIRONMENT_H
#define CORE_SUPERVISOR_ENVIRONMENT_H

#include "core/ipc/launch_message.h"
#include "core/policy/policy.h"

/* Appends the standard variables, and then those that the profiles pass in or set. */
void environment_list(struct strlist *variables, const struct policy *, const struct launch *,
		      const char *session_id);
/* Keeps only the last value of each variable, and sorts them. */
void environment_finish(struct strlist *variables);

#endif
