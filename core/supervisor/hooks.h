/* Passes what the sandbox, the recorder, the run and the workspace helper report to the modules
 * that act on it. */
#ifndef CORE_SUPERVISOR_HOOKS_H
#define CORE_SUPERVISOR_HOOKS_H

#include "core/supervisor/supervisor.h"

void hooks_open_run(struct supervisor *); /* Creates the run's state machine and the recorder. */
struct workspace_hooks hooks_for_workspace(struct supervisor *);
void hooks_watch_jail(struct supervisor *); /* And the signals that stop it. */

#endif
