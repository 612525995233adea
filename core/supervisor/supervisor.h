/* The process behind a running session, and what its parts share. */
#ifndef CORE_SUPERVISOR_SUPERVISOR_H
#define CORE_SUPERVISOR_SUPERVISOR_H

#include "core/event/journal.h"
#include "core/event/seal.h"
#include "core/policy/policy.h"
#include "core/sandbox/sandbox.h"
#include "core/secrets/redact.h"
#include "core/session/launch.h"
#include "core/setup/layout.h"
#include "core/supervisor/alerts.h"
#include "core/util/table.h"
#include "core/util/worker.h"
#include "core/workspace/overlay.h"

struct supervisor {
	const struct launch *launch;
	struct session *session;
	struct policy policy;
	json_t *recorded_policy; /* For the `start` event. */
	struct journal *journal;
	struct redactor *redactor; /* All that is stored goes through it. */
	struct overlay overlay;
	struct sandbox *sandbox;
	struct layout layout;
	struct strlist watched; /* The host's directories, until the follower has them. */
	struct limits limits;
	struct cgroup cgroup;
	struct strlist environment; /* Of every command. */
	int view;		    /* The workspace as the jail sees it. */

	struct event_base *loop;
	struct workers *workers;
	struct upper_watch *upper;
	struct follower *follower;
	struct table written;  /* The workspace's paths that have a write event, if no trap records
				  one. */
	struct table observed; /* Paths that changed on disk during a sync or a rewind. */
	int64_t rewritten;     /* When the last of those ended. */
	size_t dir_renames;    /* How many are under way, */
	struct trap **postponed; /* and the writes that wait for them. */
	size_t postponed_count;
	struct watchdog *watchdog;
	struct persistent_files *kept;
	struct decoys *decoys;
	struct recorder *recorder;
	struct alerts *alerts;
	struct verdicts *verdicts;
	struct control *control;
	struct console *consoles; /* A list, which ends with that of the first command. */
	struct seal_list seals;	  /* For the `end` event. */
	struct approvals *approvals;
	struct commands *commands;
	struct network *network;
	struct checkpointer *checkpointer;
	struct flusher *flusher;

	struct run run;
	int status;
};

_Noreturn void supervisor_run(const struct launch *, int client);

#endif
