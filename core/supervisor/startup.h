/* The stateless steps of a run's start: its files, its environment and its first events. */
#ifndef CORE_SUPERVISOR_STARTUP_H
#define CORE_SUPERVISOR_STARTUP_H

#include "core/event/journal.h"
#include "core/ipc/launch_message.h"
#include "core/policy/policy.h"
#include "core/sandbox/cgroup.h"
#include "core/sandbox/plan.h"
#include "core/secrets/redact.h"
#include "core/store/session.h"
#include "core/supervisor/recorder.h"
#include "core/workspace/overlay.h"

struct consoles;

/* Creates or resumes the session, and locks it. *out may be set after a failure. */
int startup_open_session(struct session **out, const struct launch *, struct error *);
/*
 * Opens the overlay's layers and the journal. The workspace helper must have finished the snapshot
 * or the sync, because a sync mounts the overlay and appends to the journal itself.
 */
/* It adds the plan's parts to the session, and each directory's layers to the plan. */
int startup_open_files(struct session *, struct mount_plan *, struct overlay *overlays,
		       struct journal **, struct error *);
/* Saves the session with this run's command, which makes it visible to other commands. */
int startup_save_session(struct session *, const struct launch *, struct redactor *,
			 struct error *);

/* Appends the jail's standard variables, and then those that the profiles pass in or set. */
void startup_list_variables(struct strlist *variables, const struct policy *, const struct launch *,
			    const char *session_id);
/* Keeps only the last value of each variable, and sorts them. */
void startup_sort_variables(struct strlist *variables);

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

/* Records the two events that open a run: `start` and `limits`. */
int startup_record(struct recorder *, const struct start_events_spec *, struct error *);

#endif
