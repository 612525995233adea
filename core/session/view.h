/* The workspace as a session's jail sees it, from the outside, whether or not that jail runs. */
#ifndef CORE_SESSION_VIEW_H
#define CORE_SESSION_VIEW_H

#include "core/workspace/jail_edit.h"

/* Mounts it if no jail runs. Always close it. */
int view_open(struct jail_fs *, const struct session *, struct error *);
void view_close(struct jail_fs *);

#define scoped_rewriter scoped(view_close) struct jail_fs

#endif
