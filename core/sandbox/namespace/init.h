/* Process 1 of the jail. It builds the jail, starts and reaps commands, and reports their ends. */
#ifndef CORE_SANDBOX_NAMESPACE_INIT_H
#define CORE_SANDBOX_NAMESPACE_INIT_H

/*
 * Reads what to build from the channel, and clones init into new user and pid namespaces. An exec
 * would drop the capabilities that init has there, so the clone comes after the exec of
 * fumehood-init. The calling process then exits, and its parent is init's parent too.
 */
_Noreturn void init_start(int channel);

#endif
