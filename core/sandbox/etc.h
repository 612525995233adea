/* Adds to a mount plan the files of /etc that have other content inside the jail. */
#ifndef CORE_SANDBOX_ETC_H
#define CORE_SANDBOX_ETC_H

#include "core/sandbox/plan.h"

void etc_add(struct mount_plan *);

void etc_add_account(struct mount_plan *); /* Separate, because the account lookup can block. */

#endif
