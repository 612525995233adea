/* Replaces the stdin and stdout of a process that waits at its exec, and keeps the old ones. */
#ifndef CORE_SANDBOX_NAMESPACE_TRAP_INTERPOSE_H
#define CORE_SANDBOX_NAMESPACE_TRAP_INTERPOSE_H

#include "core/sandbox/namespace/jail.h"

/* Implements trap_interpose. */
int interpose_streams(struct trap *, struct interposition *, struct error *);
/* Notes a terminal on which only the user can type. */
void interpose_note_terminal(struct jail *, int fd);

#endif
