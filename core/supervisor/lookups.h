/*
 * Answers the gateway's name lookups. An address is a placeholder. A lookup of other records is an
 * action, and goes to the host's resolver only after its verdict. The gateway parses the answer.
 */
#ifndef CORE_SUPERVISOR_LOOKUPS_H
#define CORE_SUPERVISOR_LOOKUPS_H

#include "core/supervisor/gateway_events.h"
#include "core/supervisor/host_names.h"
#include "core/util/worker.h"

struct lookups;

/* The module borrows all of these. */
struct lookups_spec {
	const struct policy *policy;
	struct host_names *names;
	struct workers *resolvers;
	struct gateway *gateway;
	struct approvals *approvals;
	struct recorder *recorder;
	struct alerts *alerts;
};

struct lookups *lookups_new(struct lookups_spec);
/* Takes over the trap of a connect or send to the jail's name server, to learn who is asking. */
void lookups_admit(struct lookups *, struct trap *);
void lookups_answer(struct lookups *, const struct gateway_report *);

#endif
