/* Makes the user's own names for 127.0.0.1 and ::1 lead to the jail's localhost. */
#ifndef CORE_SETUP_LOCAL_NAMES_H
#define CORE_SETUP_LOCAL_NAMES_H

#include "core/policy/policy.h"
#include "core/sandbox/plan.h"
#include "core/setup/carried.h"

/* Adds them to the plan's /etc/hosts, except those that network.hosts leads elsewhere. */
void local_names_add(struct mount_plan *, const struct policy *, struct carried *);

#endif
