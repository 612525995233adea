/* Grants the scripts that the assistant's settings name, read-only and one file at a time. */
#ifndef CORE_SETUP_SCRIPTS_H
#define CORE_SETUP_SCRIPTS_H

#include "core/policy/assistant_config.h"
#include "core/sandbox/plan.h"

/*
 * What cannot be granted becomes a notice of the config. A script with a secret in it is added to
 * `copies` instead, which are to be redacted.
 */
int scripts_grant(struct config *, struct mount_plan *, struct strlist *copies, struct error *);

#endif
