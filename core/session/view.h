/* The workspace as a session's jail sees it, from the outside, whether or not that jail runs. */
#ifndef CORE_SESSION_VIEW_H
#define CORE_SESSION_VIEW_H

#include "core/workspace/rewriter.h"

/* Mounts it if no jail runs. Always close it. */
int view_open(struct rewriter *, const struct session *, struct error *);
void view_close(struct rewriter *);

#define scoped_rewriter scoped(view_close) struct rewriter

#endif
