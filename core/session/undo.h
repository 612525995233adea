/* Takes a session's last export back, so that its changes are in the jail and not in the workspace.
 */
#ifndef CORE_SESSION_UNDO_H
#define CORE_SESSION_UNDO_H

#include "core/store/session.h"
#include "core/util/text.h"

/* Lists the export's paths or its branch. Returns as export_commit does. */
int undo_last_export(const struct session *, struct strlist *undone, struct strlist *notices,
		     struct error *);

#endif
