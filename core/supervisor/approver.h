/* Has the broker run the profile's `approver` about prompts, a few at a time, oldest first. */
#ifndef CORE_SUPERVISOR_APPROVER_H
#define CORE_SUPERVISOR_APPROVER_H

#include <event2/event.h>

#include "core/net/broker_protocol.h"
#include "core/policy/policy.h"
#include "core/secrets/redact.h"
#include "core/store/session.h"

struct approver;
struct consultation; /* One run of the approver, about one prompt. */

/* The module borrows all of these. */
struct approver_spec {
	struct event_base *loop;
	const struct policy *policy;
	const struct session *session;
	struct redactor *redactor;
	int broker;
};

/* Fills in the broker's settings. Free only `exposed`. Without an approver, the command is NULL. */
void approver_configure(struct approver_config *, const struct policy *, const struct session *,
			const char *state_directory);
struct approver *approver_new(struct approver_spec); /* Returns NULL if the policy has none. */

/* Borrows the prompt and its action. Calls `on_result` at most once, from the loop. */
struct consultation *approver_consult(struct approver *, const struct journal_event *prompt,
				      const struct action *, void (*on_result)(void *context),
				      void *context);
/* NULL until there is a result. A failure is VERDICT_ASK, with its cause as `why`. */
const struct decision *consultation_result(const struct consultation *);
void consultation_free(struct consultation *); /* Kills a command that still runs. Accepts NULL. */

#endif
