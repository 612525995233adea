/*
 * The jail's SSH_AUTH_SOCK. The gateway parses what arrives there, each signature gets a verdict
 * here, and the broker asks the user's ssh-agent. agent_protocol.h has the messages.
 */
#ifndef CORE_SUPERVISOR_SIGNATURES_H
#define CORE_SUPERVISOR_SIGNATURES_H

#include "core/sandbox/sandbox.h"
#include "core/supervisor/approvals.h"
#include "core/supervisor/gateway_process.h"

struct signatures;

/* The module borrows all of these. */
struct signatures_spec {
	struct event_base *loop;
	const struct policy *policy;
	struct sandbox *sandbox;
	struct gateway *gateway;
	struct recorder *recorder;
	int broker;
	bool has_agent; /* Without one there is no socket, and only a hint when ssh is used. */
};

/* Makes the socket in the built jail, and adds its variable. */
int signatures_open(struct signatures **out, struct signatures_spec, struct strlist *environment,
		    struct error *);
void signatures_begin(struct signatures *, struct approvals *); /* Begins to accept connections. */
void signatures_observe(struct signatures *, const struct journal_event *); /* Takes every event. */

#endif
