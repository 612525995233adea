/*
 * The approval queue. Every action passes through it: one that has a verdict gets its reply at
 * once, and the others wait for an answer to a prompt, or for the end of a pause.
 */
#ifndef CORE_SUPERVISOR_APPROVALS_H
#define CORE_SUPERVISOR_APPROVALS_H

#include <event2/event.h>

#include "core/supervisor/recorder.h"
#include "core/supervisor/run.h"
#include "core/supervisor/verdicts.h"

struct approvals;
struct approver;

struct approval_request {
	struct action *action;		 /* It has to stay valid until the reply. */
	int64_t line;			 /* The command line that the action is part of, or 0. */
	bool (*is_alive)(void *context); /* A prompt is withdrawn when nobody waits for it. */
	/* Called exactly once, perhaps before approvals_submit returns. It borrows the decision. */
	void (*reply)(void *context, const struct decision *);
	void *context;
};

/* Borrows its arguments. */
struct approvals *approvals_new(struct event_base *, struct verdicts *, struct recorder *,
				struct redactor *, const struct run *);
/* The approver, which may be NULL, gets each prompt first. The user can answer meanwhile. */
void approvals_set_approver(struct approvals *, struct approver *);
void approvals_close(struct approvals *); /* Denies what waits now, and what would wait later. */

/*
 * Takes up the rules that any client or session has saved or revoked. The queue does so before each
 * verdict, and five times a second while a prompt waits, so nobody has to tell a session.
 */
void approvals_follow_rules(struct approvals *);
void approvals_submit(struct approvals *, struct approval_request);
/*
 * Records the final decision about an action. Returns the event's seq if the action may go ahead.
 * Returns -1 if it is denied, cannot be recorded, or raised an alert that stopped the jail.
 */
int64_t approvals_record(struct approvals *, const struct action *, const struct decision *);
/* The same, but it returns whether the action may go ahead, and gives a denial's seq too. */
bool approvals_record_as(struct approvals *, const struct action *, const struct decision *,
			 int64_t *seq);
/* Call it before an allowed MCP request is recorded. See verdicts_count_call(). */
int approvals_count_call(struct approvals *, const struct mcp_action *, struct error *);

int approvals_answer(struct approvals *, const struct ipc_answer *, struct error *);
bool approvals_need_user(const struct approvals *); /* Whether a prompt waits for the user alone. */
/* As many of the waiting prompts as fit in a reply. Very large ones come without their patterns. */
json_t *approvals_pending(const struct approvals *);
/* The oldest waiting prompts that fit whole in `room` bytes of JSON. */
json_t *approvals_oldest(const struct approvals *, size_t count, size_t room);
/* Decides again about all that waits, after the rules have changed or a pause has ended. */
void approvals_reconsider(struct approvals *);

#endif
