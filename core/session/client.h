/* Starts a session's supervisor, and sends it requests. Some also work when none runs. */
#ifndef CORE_SESSION_CLIENT_H
#define CORE_SESSION_CLIENT_H

#include "core/event/event.h"
#include "core/ipc/launch_message.h"
#include "core/ipc/messages.h"
#include "core/ipc/wire.h"
#include "core/store/session.h"

struct feedback;

/*
 * Starts a supervisor, and connects the wire to its command. Call client_await_attached() next.
 * Returns the pid, for a client that lives long enough to have to reap it.
 */
pid_t client_launch(const struct launch *, struct wire *, struct error *);

enum launch_outcome {
	LAUNCH_RAN,	   /* This is also the result if the journal cannot be read. */
	LAUNCH_DENIED,	   /* The policy or the user refused the command. */
	LAUNCH_NOTHING_RAN /* The command does not exist, or cannot be executed. */
};

/* Reads the journal from this offset on, to tell whether any command ran. */
enum launch_outcome client_launch_outcome(const struct session *, off_t journal_from);

/*
 * Sends a request and waits for the reply, which the caller frees. `reply` may be NULL, and is
 * untouched on failure. The error's code is ESRCH if the session is not running.
 */
int client_request(const struct session *, const struct ipc_request *, struct ipc_reply *reply,
		   struct error *);
/* The same, but it waits this long and not for half a minute. */
int client_request_within(const struct session *, const struct ipc_request *, int timeout_ms,
			  struct ipc_reply *reply, struct error *);
/* As client_request, for a request without fields. */
int client_send(const struct session *, enum ipc_request_type, struct ipc_reply *reply,
		struct error *);
/*
 * Takes one of the session's locks and returns 1, or else sends the request to the supervisor that
 * holds it and returns 0.
 */
int client_lock_or_request(const struct session *, enum session_lock, const struct ipc_request *,
			   struct ipc_reply *reply, struct error *);
/* Connects and queues a request, such as attach or exec. */
int client_attach(struct wire *, const struct session *, const struct ipc_request *,
		  struct error *);
/* Waits for the reply to a request that is queued on the wire, as client_request does. */
int client_await_reply(struct wire *, struct ipc_reply *reply, struct error *);
/* Shows progress until the attached notice arrives. The caller frees that. */
int client_await_attached(struct wire *, struct ipc_notice *, struct error *);
int client_stop(const struct session *, struct error *); /* Returns once the session has ended. */

/* Revokes a rule from remembered_list(), and records that. */
int client_revoke(const struct session *, json_t *rule, struct error *);
/* Saves an alert's suggested deny rule for the workspace. */
int client_adopt_rule(const struct session *, const struct journal_event *alert, struct error *);
/* Redacts an event and appends it to the journal, through the supervisor if one is running. */
int client_record(const struct session *, const struct journal_event *, struct error *);
/* The same for several events, none an export. It replaces each that has a secret. */
int client_record_all(const struct session *, struct journal_event **, size_t count,
		      struct error *);
/* Records a note. `about` names an `event`, or comes from note_draft. */
int client_leave_note(const struct session *, struct note_event about, const char *text,
		      struct error *);
int client_remove_note(const struct session *, int64_t seq, struct error *);
/* Records feedback as sent. With `pastes`, it first pastes it into the first command's terminal. */
int client_send_feedback(const struct session *, const struct feedback *, bool pastes,
			 struct error *);

#endif
