/* Gets a session's workspace ready for a run: a snapshot for a new session, or a sync. */
#ifndef CORE_SUPERVISOR_WORKSPACE_H
#define CORE_SUPERVISOR_WORKSPACE_H

#include "core/event/event.h"
#include "core/supervisor/supervisor.h"

/* Before the journal is opened. The first client sees its progress, and can interrupt it. */
int workspace_prepare(struct supervisor *, int client, struct error *);
/* Once the jail is built, and before any thread runs. */
int workspace_follow(struct supervisor *, struct error *);

#endif
