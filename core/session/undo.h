/* Undoes a session's last export: its changes leave the workspace and return to the jail. */
#ifndef CORE_SESSION_UNDO_H
#define CORE_SESSION_UNDO_H

#include "core/store/session.h"
#include "core/util/text.h"

/* Lists the export's paths, or its branch, in `undone`. The result is as for export_commit(). */
int undo_last_export(const struct session *, struct strlist *undone, struct strlist *notices,
		     struct error *);

#endif
