/* The paths that files.hide keeps out of the jail. A path stays hidden until git tracks it. */
#ifndef CORE_WORKSPACE_HIDDEN_H
#define CORE_WORKSPACE_HIDDEN_H

#include "core/store/session.h"
#include "core/util/table.h"
#include "core/util/text.h"

#define HIDDEN_LOG "hidden.jsonl"

int hidden_read(struct table *paths, const struct session *, struct error *);
int hidden_change(const struct session *, const struct strlist *more, const struct strlist *fewer,
		  struct error *);
/* Returns the path or the parent directory of it that is in the table, to free, or NULL. */
char *hidden_find(const struct table *paths, const char *path);
/* Whether hidden_find finds one. */
bool hidden_covers(const struct table *paths, const char *path);

#endif
