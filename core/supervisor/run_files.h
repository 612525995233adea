/* What the start of a run does in the session's directory. Call these in the order given. */
#ifndef CORE_SUPERVISOR_RUN_FILES_H
#define CORE_SUPERVISOR_RUN_FILES_H

#include "core/event/journal.h"
#include "core/ipc/launch_message.h"
#include "core/secrets/redact.h"
#include "core/workspace/overlay.h"

/* Creates the session, or opens the one to resume, and locks it. *out may be set after a failure.
 */
int run_files_open_session(struct session **out, const struct launch *, struct error *);
/*
 * Opens the overlay's layers and the journal. The workspace helper must have finished the snapshot
 * or the sync, because a sync mounts the overlay and appends to the journal itself.
 */
int run_files_open(const struct session *, struct overlay *, struct journal **, struct error *);
/* Saves the session with this run's command, which makes it visible to other commands. */
int run_files_save_session(struct session *, const struct launch *, struct redactor *,
			   struct error *);

#endif
