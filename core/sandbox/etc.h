/* The files of /etc that read differently inside the jail. */
#ifndef CORE_SANDBOX_ETC_H
#define CORE_SANDBOX_ETC_H

#include "core/sandbox/plan.h"

void etc_add(struct mount_plan *);

void etc_add_account(struct mount_plan *); /* Apart, since it may have to wait. */

#endif
