/* Plans the host's sockets and devices that mounts.sockets and mounts.devices pass into the jail.
 */
#ifndef CORE_SETUP_PASSED_FILES_H
#define CORE_SETUP_PASSED_FILES_H

#include "core/policy/policy.h"
#include "core/sandbox/plan.h"
#include "core/setup/carried.h"

/* Call it once the plan has its directories. */
int passed_files_plan(struct mount_plan *, struct carried *, const struct policy *, struct error *);

#endif
