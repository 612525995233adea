/* Takes each exec through the gate, and records each exit and refused call. */
#ifndef CORE_SUPERVISOR_COMMANDS_H
#define CORE_SUPERVISOR_COMMANDS_H

#include "core/supervisor/supervisor.h"

struct commands *commands_new(void);
void commands_submit(struct supervisor *, struct trap *); /* Takes the trap. */
void commands_refused(void *supervisor, const struct trap *, const char *call);
void commands_ended(void *supervisor, int jail_pid, int code);

void commands_found(void *supervisor, const struct exec_check *);

#endif
