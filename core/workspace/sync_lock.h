/*
 * Makes exports, syncs and snapshots take turns. A lock on a directory also excludes those on the
 * directories above and beneath it. A caller gets all of its directories at once, and holds none
 * while it waits, so no order is needed.
 */
#ifndef CORE_WORKSPACE_SYNC_LOCK_H
#define CORE_WORKSPACE_SYNC_LOCK_H

#include "core/store/parts.h"

#define SYNC_LOCK_WAITING "waiting for another export or sync" /* The progress report. */

/* Two locks exclude each other if they share a bit. So a start never waits for a sync. */
enum sync_lock_kind {
	FOR_SYNC = 1, /* Also for the other changes to a jail's files and bases. */
	FOR_SNAPSHOT = 2,
	FOR_EXPORT = FOR_SYNC | FOR_SNAPSHOT,
};

/* Start with a zeroed struct. */
struct sync_lock {
	enum sync_lock_kind kind;
	int fds[PARTS_MAX + 3];
	size_t count; /* It is 0 unless the lock is held. */
};

/* Waits for a session's workspace and its parts. Given a part, it locks only that. */
int sync_lock_take(struct sync_lock *, const struct session *, enum sync_lock_kind, struct error *);
/* The same, but it fails with code EAGAIN instead of waiting. */
int sync_lock_try(struct sync_lock *, const struct session *, enum sync_lock_kind, struct error *);
/* Waits for one of a session's directories, without its parts. */
int sync_lock_take_one(struct sync_lock *, const struct session *, struct error *);
/* Takes real paths without duplicates, and no more of them than a session can have. */
int sync_lock_take_paths(struct sync_lock *, const struct strlist *, enum sync_lock_kind,
			 struct error *);
/* Lets sessions start, once an export has written its files. */
void sync_lock_admit_snapshots(struct sync_lock *);
void sync_lock_release(struct sync_lock *);

#define scoped_sync_lock scoped(sync_lock_release) struct sync_lock

#endif
