/* Takes each write through the gate, and records those that inotify alone has seen. */
#ifndef CORE_SUPERVISOR_WRITES_H
#define CORE_SUPERVISOR_WRITES_H

#include "core/supervisor/supervisor.h"

void writes_submit(struct supervisor *, struct trap *);		    /* Takes the trap. */
void writes_observe(void *supervisor, const struct strlist *paths); /* What inotify saw. */

#endif
