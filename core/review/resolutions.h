/*
 * A resolved conflict makes the user's file the base. A rewind to other content has to bring the
 * earlier base back, or the user's own edits would read as something that the jail undid.
 */
#ifndef CORE_REVIEW_RESOLUTIONS_H
#define CORE_REVIEW_RESOLUTIONS_H

#include "core/workspace/bases.h"
#include "core/workspace/transaction.h"

struct resolution {
	const char *path;
	struct base before, after;
	struct file_state outcome; /* What the jail has there, once it is resolved. */
};

int resolutions_add(int session_dir, const struct resolution *, struct error *);
/* Sets the bases that go with what a rewind is about to write. */
int resolutions_follow(struct bases *, const struct transaction *, struct error *);

#endif
