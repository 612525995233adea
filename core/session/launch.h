/* Starts a session's supervisor, a process that outlives its clients. */
#ifndef CORE_SESSION_LAUNCH_H
#define CORE_SESSION_LAUNCH_H

#include <sys/ioctl.h>

#include "core/ipc/wire.h"
#include "core/store/session.h"

enum ask_mode { ASK_DENY, ASK_ALLOW, ASK_WAIT };

extern const char *const ask_names[]; /* Ends with NULL. */

struct launch {
	const char *resume; /* The id of a session, or NULL for a new one. */
	const char *workspace, *cwd, *name;
	struct strlist argv, profiles;
	enum ask_mode ask;
	bool terminal; /* Without one, the session stops when its first client goes. */
	bool remove;   /* Discard the session at its end; with a terminal, never work unasked. */
	bool solo;     /* Turn the assistant's own prompts off. */
	struct winsize size;
};

/* The wire is attached to the command: see client_await_attached. The caller has one thread. */
int launch_start(const struct launch *, struct wire *, struct error *);

enum launch_outcome {
	LAUNCH_RAN,	   /* Also if the journal cannot be read. */
	LAUNCH_DENIED,	   /* The policy or the user refused the command. */
	LAUNCH_NOTHING_RAN /* It does not exist, or cannot be executed. */
};

/* What came of the commands that the journal has from this offset on. */
enum launch_outcome launch_outcome(const struct session *, off_t journal_from);

#endif
