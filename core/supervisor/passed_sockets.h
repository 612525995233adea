/*
 * Connects the jail to the host's sockets that mounts.sockets names. The jail has only a socket on
 * which nothing listens, so every connection is made and recorded here. The host's path is looked
 * up each time, so it works after the server has restarted.
 */
#ifndef CORE_SUPERVISOR_PASSED_SOCKETS_H
#define CORE_SUPERVISOR_PASSED_SOCKETS_H

#include "core/sandbox/sandbox.h"
#include "core/supervisor/recorder.h"

/* Takes over the trap of a connect whose path is the target of a MOUNT_SOCKET. */
void passed_socket_connect(const struct mount_plan *, struct recorder *, struct trap *);

#endif
