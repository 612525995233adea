/*
 * The process behind a running session. It creates the modules of this directory and connects them.
 */
#ifndef CORE_SUPERVISOR_SUPERVISOR_H
#define CORE_SUPERVISOR_SUPERVISOR_H

#include "core/ipc/launch_message.h"

/* Runs the session and exits. `client` is the connection to the client that launched it. */
_Noreturn void supervisor_run(const struct launch *, int client);

#endif
