/*
 * An immutable copy of a directory that a jail may still be writing to, for use as a lower layer of
 * other jails. The copies are cached for each session. The first costs a reflink or a copy of each
 * file, and a later one a stat walk and a copy of what has changed.
 */
#ifndef CORE_WORKSPACE_FROZEN_H
#define CORE_WORKSPACE_FROZEN_H

#include "core/store/session.h"
#include "core/workspace/manifest.h"
#include "core/workspace/tree.h"

#define FROZEN_LAYERS "frozen" /* In the state directory. */

enum freeze_choice {
	FREEZE_SKIP,   /* Leave it out, with all beneath it. */
	FREEZE_SEARCH, /* Make this directory only if something beneath it is taken. */
	FREEZE_TAKE,
};

struct freeze_spec {
	const struct session *session;
	const char *name; /* Of the session's directory to copy, such as SESSION_UPPER. */
	enum freeze_choice (*choose)(const void *context, const struct tree_entry *);
	const void *context;
	int upper; /* An empty directory, which gets whatever the layer lacks. */
};

struct frozen {
	char *path; /* Absolute, or NULL if no layer is needed. */
	int lock;   /* The layer exists for as long as this is open. */
};

int frozen_take(struct frozen *, const struct freeze_spec *, struct error *);
/* Copies `name`, which is in `dir` and may be missing, to `upper`. It needs no session. */
int frozen_copy(int dir, const struct freeze_spec *, struct error *);
/*
 * Like frozen_copy, but each call brings the same copy up to date. `copied` lists what that has,
 * and starts zeroed. Returns 1 if anything has changed since the last call, or 0.
 */
int frozen_mirror(struct manifest *copied, int dir, const struct freeze_spec *, struct error *);
/* Gives the copy's directories their modes and times, after the last such call. */
int frozen_finish_mirror(const struct manifest *copied, int copy, struct error *);
void frozen_release(struct frozen *);
void frozen_collect(void); /* Deletes the unused layers of sessions that are gone. */

#define FROZEN_INIT                                                                                \
	{                                                                                          \
		.lock = -1                                                                         \
	}

#endif
