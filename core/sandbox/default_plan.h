/* The part of a mount plan that every jail has. */
#ifndef CORE_SANDBOX_DEFAULT_PLAN_H
#define CORE_SANDBOX_DEFAULT_PLAN_H

#include "core/sandbox/plan.h"

/*
 * Adds the system's directories, the private HOME and the workspace to an empty plan. It refuses a
 * workspace that would expose fumehood's own state. The caller frees the plan either way.
 */
int plan_begin(struct mount_plan *, const struct jail_places *, struct error *);

#endif
