/* Carries out a mount plan. */
#ifndef CORE_JAIL_MOUNTS_H
#define CORE_JAIL_MOUNTS_H

#include "core/jail/jail.h"

/* Builds the root and moves into it. The caller has new user, mount and pid namespaces. */
int mounts_enter(const struct jail_spec *, struct error *);
/* Enters new namespaces, mounts a STEP_WORKSPACE or STEP_GIT alone, and opens that. */
int mounts_enter_alone(const char *session_path, enum step_kind, const char *source,
		       struct error *);

#endif
