/* Connects a socket of the jail to the gateway's listener, wherever it wanted to go. */
#ifndef CORE_SUPERVISOR_DIVERT_H
#define CORE_SUPERVISOR_DIVERT_H

#include "core/util/error.h"

/*
 * Returns our end of the new connection, or -1. Either way *code is what the jail's own connect
 * should end with: 0, EINPROGRESS or an error.
 */
int divert_socket(int socket, int listener, int *code);

#endif
