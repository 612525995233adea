/* The rights that the workspace helper gives up. The processes that it starts lose them too. */
#ifndef CORE_SETUP_HELPER_CONFINEMENT_H
#define CORE_SETUP_HELPER_CONFINEMENT_H

#include "core/store/session.h"

/* Sets no_new_privs, and a seccomp filter under which no socket can be created or connected. */
int helper_forbid_network(struct error *);
/*
 * Uses Landlock to forbid writes outside the state directory and the jail's mounts. Landlock also
 * forbids mounting, and hard links to the workspace's files, so the snapshot has to exist already.
 */
int helper_limit_writes(const struct session *, const char *state, int jail_root, struct error *);

#endif
