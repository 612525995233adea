/*
 * Keeps other exports and syncs out of a session's workspace and its parts. The directories are
 * locked in the order of their paths, because another session may have them the other way round.
 */
#ifndef CORE_REVIEW_APPLY_LOCK_H
#define CORE_REVIEW_APPLY_LOCK_H

#include "core/store/parts.h"

/* Start with a zeroed struct. */
struct apply_lock {
	int fds[PARTS_MAX + 1];
	size_t count;
};

/* Without `wait`, it fails with code EAGAIN while an export is under way. */
int apply_lock_take(struct apply_lock *, const struct session *, bool wait, struct error *);
void apply_lock_release(struct apply_lock *);

#define scoped_apply_lock scoped(apply_lock_release) struct apply_lock

#endif
