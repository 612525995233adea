/* Connects a socket of the jail to the gateway's listener, whatever its destination was. */
#ifndef CORE_SANDBOX_NAMESPACE_TRAP_DIVERT_H
#define CORE_SANDBOX_NAMESPACE_TRAP_DIVERT_H

#include "core/sandbox/sandbox.h"

int divert_connect(struct trap *, int *code); /* Implements trap_accept. */

#endif
