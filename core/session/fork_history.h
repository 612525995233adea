/*
 * Starts a fork's own history. It keeps the origin's bases, marks and notes, and only the blobs
 * that those need. Its journal begins with a `fork` event, and its first checkpoint has all it
 * inherited.
 */
#ifndef CORE_SESSION_FORK_HISTORY_H
#define CORE_SESSION_FORK_HISTORY_H

#include "core/event/timeline.h"
#include "core/session/fork.h"

struct fork_history {
	const struct session *origin, *fork;
	const struct fork_spec *spec;
	const struct timeline *timeline; /* The origin's. */
	struct strlist *notices;
};

/* Copies the records that have to match the files, so nothing may change either meanwhile. */
int fork_history_copy(const struct fork_history *, struct error *);
/* Does the rest, once the fork has its files. The origin may be running again. */
int fork_history_begin(const struct fork_history *, struct error *);

#endif
