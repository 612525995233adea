/* Opens the workspace as a session's jail sees it, whether or not the jail is running. */
#ifndef CORE_SESSION_VIEW_H
#define CORE_SESSION_VIEW_H

#include "core/workspace/jail_edit.h"

/* Uses the running jail's mounts, or else mounts the overlay itself. Always close the view. */
int view_open(struct jail_fs *, const struct session *, struct error *);
/* Runs jail_edit_recover if that is needed. Otherwise *outcome is NULL. */
int view_recover(const struct session *, const char **outcome, struct error *);
void view_close(struct jail_fs *);

#define scoped_view scoped(view_close) struct jail_fs

#endif
