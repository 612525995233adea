/* Adds host files and directories to a mount plan. */
#ifndef CORE_SANDBOX_GRANTS_H
#define CORE_SANDBOX_GRANTS_H

#include "core/sandbox/plan.h"

/*
 * Shows a path as STEP_READ or STEP_SCRATCH, if it exists. Parents have to come first. Refuses what
 * would put our own state or the whole home directory in reach.
 */
int grants_add(struct mount_plan *, enum step_kind, const char *path, struct error *);
/*
 * Repeats the host's links on the way to a path, those in the home directory apart. Returns the
 * rest, to free.
 */
char *grants_add_links(struct mount_plan *, const char *path);

#endif
