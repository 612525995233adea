/* The list of the sessions whose export has begun and not ended. */
#ifndef CORE_STORE_PENDING_EXPORTS_H
#define CORE_STORE_PENDING_EXPORTS_H

#include "core/store/session.h"

/* In the state directory. It has an empty file for each such session, named by its key. */
#define PENDING_EXPORTS "exporting"

void pending_exports_list(struct strlist *keys);
/*
 * Returns such a session that has a directory that overlaps one of this one, for the caller to
 * free, or NULL. If the caller holds the workspace's lock, that export was interrupted.
 */
struct session *pending_exports_find(const struct session *);
int pending_exports_check(const struct session *, struct error *); /* Fails if there is one. */

#endif
