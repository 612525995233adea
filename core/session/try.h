/*
 * A try runs one command in a temporary session that has another's base and accepted hunks. Its
 * result is recorded in that other session's journal.
 */
#ifndef CORE_SESSION_TRY_H
#define CORE_SESSION_TRY_H

#include "core/ipc/launch_message.h"
#include "core/ipc/wire.h"
#include "core/session/derive.h"

struct try_run {
	struct session *session; /* The temporary one. */
	struct derivation files;
	struct wire wire;	      /* It is attached to the command, which has pipes. */
	struct journal_event *result; /* It has only what was tried, until try_finish. */
};

struct try_spec {
	const struct session *origin;
	const struct strlist *argv;
	const char *cwd; /* Or NULL. */
	enum ask_mode ask;
};

int try_check(const struct session *origin, struct error *); /* Fails for a pack. */
/* Builds the jail and starts the command. After a failure, only free the run. */
int try_start(struct try_run *, const struct try_spec *, struct error *);
/* Stops the command if it still runs, records the result, and removes the temporary session. */
int try_finish(struct try_run *, struct error *);
void try_free(struct try_run *);
/* Appends a command's output as a string, with each NUL spelled out. */
void try_add_output(struct buffer *, const char *data, size_t length);
/* Finishes the try in the sessions' directory `id`, if it is one and its client has died. */
int try_collect(int sessions, const char *id, struct error *);

#define TRY_RUN_INIT                                                                               \
	{                                                                                          \
		.files = DERIVATION_INIT, .wire = WIRE_INIT                                        \
	}

#endif
