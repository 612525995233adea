/* The follower: a child of the workspace helper that syncs when the host's workspace changes. */
#ifndef CORE_SETUP_FOLLOWER_H
#define CORE_SETUP_FOLLOWER_H

#include "core/workspace/jail_edit.h"

/*
 * Runs in the new process, and exits when the supervisor shuts the channel down. A sync that has
 * begun to write finishes first. `directories` are the host's directories to watch at first.
 */
_Noreturn void follower_run(int channel, struct jail_fs, const struct strlist *directories);

#endif
