/*
 * The live list of sessions, on an event loop. Running sessions push their status, and inotify
 * reports those that start, end or are discarded. Nothing here waits for another process.
 */
#ifndef TUI_MODEL_SESSIONS_H
#define TUI_MODEL_SESSIONS_H

#include "core/session/change_count.h"
#include "core/session/subscription.h"

enum sessions_scope {
	SESSIONS_RUNNING, /* Its cost does not depend on the number of stored sessions. */
	SESSIONS_ALL,
	SESSIONS_ONCE, /* All, for a command that prints them: none is added or removed later. */
};

struct sessions;

/* It is valid until the loop next runs, so keep its id and not its address. */
struct live_session {
	/* The id, name, workspace, argv and exit status. Use session_open to get its descriptors.
	 */
	struct session *session;
	/* For a session that has stopped, the tally and `since` are among the details. */
	struct session_status status;
	struct change_count changes; /* One of the details. */
	bool has_details;
	bool is_connecting; /* Its supervisor has neither answered nor timed out yet. */
};

/* Whether it is a fork that has yet to run. */
static inline bool live_is_unstarted(const struct live_session *live)
{
	return live->status.state == STATE_FINISHED && live->has_details && !live->status.tally.run;
}

/*
 * `changed` is called from the loop after any change, once for those that come together. It must
 * not close the list.
 */
int sessions_open(struct sessions **out, struct event_base *, enum sessions_scope,
		  void (*changed)(void *context), void *context, struct error *);
void sessions_close(struct sessions *); /* Calls no callback, and never waits. Accepts NULL. */

size_t sessions_count(const struct sessions *);
const struct live_session *sessions_at(const struct sessions *, size_t index); /* Newest first. */
const struct live_session *sessions_find(const struct sessions *, const char *id); /* Or NULL. */
/* A message for each session that could not be read when the list was opened. */
const struct strlist *sessions_unreadable(const struct sessions *);

/*
 * Call this for each session whenever it is drawn or filtered. It has missing or outdated details
 * read on another thread, and tests now and then that the supervisor still responds.
 */
void sessions_want_details(struct sessions *, const struct live_session *);

/*
 * Sends a request that has a reply, such as answer, pause, unpause or stop. It fails at once unless
 * `run` is 0 or is still the session's status.tally.run. Otherwise `done`, which may be NULL, is
 * called later, within a few seconds.
 */
int sessions_request(struct sessions *, const char *id, int64_t run, const struct ipc_request *,
		     reply_fn *done, void *context, struct error *);
void sessions_cancel(struct sessions *, const void *context); /* Before freeing a context. */

#endif
