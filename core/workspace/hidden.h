/* The workspace's files that a session hides. Once hidden, a path stays so unless git tracks it. */
#ifndef CORE_WORKSPACE_HIDDEN_H
#define CORE_WORKSPACE_HIDDEN_H

#include "core/store/session.h"
#include "core/util/table.h"
#include "core/util/text.h"

#define HIDDEN_LOG "hidden.jsonl"

int hidden_read(struct table *paths, const struct session *, struct error *);
int hidden_change(const struct session *, const struct strlist *more, const struct strlist *fewer,
		  struct error *);
/* The hidden path that is this one or a directory above it, to free, or NULL. */
char *hidden_find(const struct table *paths, const char *path);
bool hidden_covers(const struct table *paths, const char *path); /* It, or a directory above it. */

#endif
