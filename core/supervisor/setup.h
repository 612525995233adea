/* The steps that lead from a launch to a jail that is ready for its command. */
#ifndef CORE_SUPERVISOR_SETUP_H
#define CORE_SUPERVISOR_SETUP_H

#include "core/supervisor/supervisor.h"

/* Its directory, locks, policy and layers. */
int setup_session(struct supervisor *, struct error *);
/*
 * With the gateway, and the environment, which depends on it. Both are forked: no thread may run.
 */
int setup_jail(struct supervisor *, struct error *);
void setup_watch(const struct supervisor *, struct sandbox_hooks);
int setup_announce(struct supervisor *, struct error *); /* Records the start, and lists it. */

#endif
