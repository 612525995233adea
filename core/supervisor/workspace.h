/* Connects the workspace helper's requests and reports to the rest of the supervisor. */
#ifndef CORE_SUPERVISOR_WORKSPACE_H
#define CORE_SUPERVISOR_WORKSPACE_H

#include "core/event/event.h"
#include "core/supervisor/supervisor.h"
#include "core/supervisor/workspace_helper.h"

struct workspace_hooks workspace_hooks(struct supervisor *);
/* Waits for the snapshot or the sync. The first client sees its progress, and can interrupt it. */
int workspace_prepare(struct supervisor *, struct error *);
/* Has the jail's home directory filled. The jail's environment must be complete. */
int workspace_populate(struct supervisor *, struct error *);

#endif
