/* The two events that open a run in the journal: `start` and `limits`. */
#ifndef CORE_SUPERVISOR_START_EVENTS_H
#define CORE_SUPERVISOR_START_EVENTS_H

#include "core/ipc/launch_message.h"
#include "core/policy/policy.h"
#include "core/sandbox/limits.h"
#include "core/sandbox/plan.h"
#include "core/store/session.h"
#include "core/supervisor/recorder.h"

struct consoles;

struct start_events_spec {
	const struct launch *launch;
	const struct session *session;
	const struct policy *policy;
	json_t *policy_json;
	const struct mount_plan *plan;
	const struct limits *limits;
	const struct strlist *credentials; /* Their names. */
	struct consoles *consoles;
};

int start_events_record(struct recorder *, const struct start_events_spec *, struct error *);

#endif
