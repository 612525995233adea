/* Repairs a session whose last writes may have been lost in a crash or a power cut. */
#ifndef CORE_SESSION_RECOVERY_H
#define CORE_SESSION_RECOVERY_H

#include "core/store/session.h"

/* Records the current boot id. Call it before a run writes anything. */
int recovery_mark(const struct session *, struct error *);
/*
 * Repairs the session only if the machine has rebooted since. The caller frees *message, which says
 * what was done.
 */
int recovery_run(struct session *, char **message, struct error *);

#endif
