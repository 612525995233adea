/* Follows the connections that the gateway has: records their traffic, and decides each request. */
#ifndef CORE_SUPERVISOR_GATEWAY_EVENTS_H
#define CORE_SUPERVISOR_GATEWAY_EVENTS_H

#include "core/sandbox/sandbox.h"
#include "core/supervisor/approvals.h"
#include "core/supervisor/credentials.h"
#include "core/supervisor/logins.h"

#define CONNECTIONS_MAX 4096

struct decoys;
struct gateway_events;
struct workspace_helper;

/* The module borrows all of these. */
struct gateway_events_spec {
	struct gateway *gateway;
	struct credentials *credentials;
	struct logins *logins;
	struct approvals *approvals;
	struct recorder *recorder;
	struct alerts *alerts;
	struct redactor *redactor;
	const struct policy *policy;
	const struct strlist *environment; /* The jail's. */
	struct decoys *decoys;
	struct workspace_helper *helper;
	void (*before_connection)(void *context); /* The gateway's secrets must be up to date. */
	void *context;
};

struct gateway_events *gateway_events_new(struct gateway_events_spec);
/* Sends copies of the client's and the server's socket to the gateway, as connection `seq`. */
void gateway_events_open(struct gateway_events *, int64_t seq, const struct trap *,
			 const struct connection_plan *, const int sockets[2]);
bool gateway_events_await_model(const struct gateway_events *); /* Whether a reply is due. */
const char *gateway_events_task(const struct gateway_events *); /* Or NULL. It is redacted. */
size_t gateway_events_count(const struct gateway_events *);	/* Counts the open connections. */
/* The action that opened a connection, or NULL if it is not open. */
const struct action *gateway_events_origin(const struct gateway_events *, uint64_t id);
void gateway_events_handle(struct gateway_events *, const struct gateway_report *);
void gateway_events_close_all(struct gateway_events *); /* Call it once the gateway is gone. */

#endif
