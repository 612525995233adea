/* New namespaces for the calling process. */
#ifndef CORE_SANDBOX_NAMESPACES_H
#define CORE_SANDBOX_NAMESPACES_H

#include <stdbool.h>
#include <sys/types.h>

#include "core/util/error.h"

/*
 * Like fork, but the new process is in new user and pid namespaces, and has the caller's parent as
 * its own. The caller must have no other thread.
 */
pid_t namespaces_clone_sibling(struct error *);
/* Maps the ids that the caller had outside its new user namespace to themselves. */
int namespaces_map_ids(uid_t, gid_t, struct error *);
/* Leaves the host's mount, network, IPC, UTS and cgroup namespaces. */
int namespaces_separate(struct error *);
/* Moves into a new user namespace, with the same ids, and into those of the CLONE_NEW flags. */
int namespaces_enter(int flags, struct error *);

/* Whether AppArmor takes the capabilities out of an unconfined program's user namespace. */
bool namespaces_are_restricted(void);
/* If AppArmor explains the error, adds that and the fix. Returns -1. */
int namespaces_blame_apparmor(struct error *);

/*
 * Root owns the system's secrets, and needs no capability to read them. Root's jail therefore also
 * maps the ids of the user `nobody`, and mounts the system's directories as that user. Only a
 * process outside the new user namespace can write that mapping.
 */
bool namespaces_map_nobody(pid_t child);
void namespaces_act_as_nobody(bool); /* Needs those ids to have effect. Keeps errno. */

#endif
