/* Mounts the scripts that the assistant's settings name, read-only and one file at a time. */
#ifndef CORE_SETUP_SCRIPTS_H
#define CORE_SETUP_SCRIPTS_H

#include "core/policy/assistant_config.h"
#include "core/sandbox/plan.h"

/*
 * A script that cannot be mounted adds a notice to the config. A script that contains a secret is
 * added to `copies`, so that the jail gets a redacted copy instead.
 */
int scripts_grant(struct config *, struct mount_plan *, struct strlist *copies, struct error *);

#endif
