/* Gives the jail the system packages that the profiles name. */
#ifndef CORE_SUPERVISOR_PACKAGES_H
#define CORE_SUPERVISOR_PACKAGES_H

#include "core/policy/policy.h"
#include "core/sandbox/plan.h"
#include "core/supervisor/recorder.h"

/*
 * Adds their layer to the plan, and holds it until the process exits. If the cache lacks it,
 * fumehood-packages builds it. The socket `client` then gets progress notices, and interrupts the
 * work by hanging up.
 */
int packages_add(struct mount_plan *, const struct policy *, int client, struct recorder *,
		 struct error *);

#endif
