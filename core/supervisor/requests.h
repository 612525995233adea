/* Serves the requests that a client may send to the supervisor, and refuses any other. */
#ifndef CORE_SUPERVISOR_REQUESTS_H
#define CORE_SUPERVISOR_REQUESTS_H

#include "core/supervisor/approvals.h"
#include "core/supervisor/console.h"

/* The modules that requests are passed to. */
struct request_targets {
	struct consoles *consoles;
	struct approvals *approvals;
	struct verdicts *verdicts;
	struct recorder *recorder;
	struct run *run;
	struct writes *writes;
	struct network *network;
	const struct sandbox *sandbox;
	int view; /* The workspace as the jail sees it. */
};

/* Queues any reply on the peer's wire, for the caller to flush. */
void requests_serve(const struct request_targets *, struct peer *, const struct ipc_request *);

#endif
