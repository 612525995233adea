/* Starts a session's supervisor, a process that outlives its clients. */
#ifndef CORE_SESSION_LAUNCH_H
#define CORE_SESSION_LAUNCH_H

#include "core/ipc/launch_message.h"
#include "core/ipc/wire.h"
#include "core/store/session.h"

/* Connects the wire to the session's first command. Call client_await_attached() next. */
int launch_start(const struct launch *, struct wire *, struct error *);

enum launch_outcome {
	LAUNCH_RAN,	   /* This is also the result if the journal cannot be read. */
	LAUNCH_DENIED,	   /* The policy or the user refused the command. */
	LAUNCH_NOTHING_RAN /* The command does not exist, or cannot be executed. */
};

/* Reads the journal from this offset on, to tell whether any command ran. */
enum launch_outcome launch_outcome(const struct session *, off_t journal_from);

#endif
