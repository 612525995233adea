/*
 * A fork is a new, stopped session that starts with all that another has: its files, git state,
 * HOME, conversation, history and review. From then on, neither affects the other.
 */
#ifndef CORE_SESSION_FORK_H
#define CORE_SESSION_FORK_H

#include "core/store/session.h"

struct fork_spec {
	const char *name;   /* Or NULL. */
	bool is_earlier;    /* The files and git are to be as they were at `checkpoint`. */
	int64_t checkpoint; /* 0 is the start of the session. */
};

struct fork_result {
	struct session *session;
	struct strlist notices; /* What the fork lacks, or has from now. Not escaped. */
};

/*
 * Blocks until the fork is listed, and may be called on any thread that has its own `origin`. A
 * running origin is frozen meanwhile. Start with a zeroed result, and always free it.
 */
int fork_session(struct fork_result *, const struct session *origin, const struct fork_spec *,
		 struct error *);
void fork_result_free(struct fork_result *);

#define scoped_fork_result scoped(fork_result_free) struct fork_result

#endif
