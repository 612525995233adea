/* Explains why a command that is about to run cannot work in the jail, and what to do instead. */
#ifndef CORE_SUPERVISOR_EXEC_HINTS_H
#define CORE_SUPERVISOR_EXEC_HINTS_H

#include "core/event/action.h"

/* Returns the hint, to free, or NULL. `root` is the jail's root directory. */
char *exec_hint(const struct action *, int root);

#endif
