/* The supervisor's own seccomp filter. fumehood-security(7) says what it stops. */
#ifndef CORE_SUPERVISOR_CONFINEMENT_H
#define CORE_SUPERVISOR_CONFINEMENT_H

#include "core/util/error.h"

/*
 * Sets no_new_privs and limits every thread to a list of system calls. Afterwards the process can
 * start threads, but cannot exec, fork, mount, or create or enter a namespace.
 */
int confine_supervisor(struct error *);

#endif
