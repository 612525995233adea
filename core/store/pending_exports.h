/* The list of the sessions whose export has begun and not ended. */
#ifndef CORE_STORE_PENDING_EXPORTS_H
#define CORE_STORE_PENDING_EXPORTS_H

#include "core/store/session.h"

/* In the state directory. It has a file for each such session, named by its key. */
#define PENDING_EXPORTS "exporting"

void pending_exports_list(struct strlist *keys);
/*
 * Returns such a session that has a directory that overlaps one of this one, for the caller to
 * free, or NULL. If the caller holds the workspace's lock, that export was interrupted.
 */
struct session *pending_exports_find(const struct session *);
int pending_exports_check(const struct session *, struct error *); /* Fails if there is one. */
/* Notes that the session's export has written all of its files, and only its commit remains. */
void pending_exports_set_written(const struct session *);
/* Like pending_exports_check, but it accepts such an export. */
int pending_exports_check_written(const struct session *, struct error *);

#endif
