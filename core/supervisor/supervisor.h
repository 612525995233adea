/* The process behind a running session, and what its parts share. */
#ifndef CORE_SUPERVISOR_SUPERVISOR_H
#define CORE_SUPERVISOR_SUPERVISOR_H

#include "core/event/journal.h"
#include "core/event/seal.h"
#include "core/ipc/launch_message.h"
#include "core/ipc/wire.h"
#include "core/policy/policy.h"
#include "core/sandbox/sandbox.h"
#include "core/secrets/redact.h"
#include "core/store/session.h"
#include "core/supervisor/dir_rename_trap.h"
#include "core/supervisor/requests.h"
#include "core/util/table.h"
#include "core/util/worker.h"
#include "core/workspace/overlay.h"

struct supervisor {
	const struct launch *launch;
	struct session *session;
	struct policy policy;
	json_t *recorded_policy; /* For the `start` event. */
	struct journal *journal;
	struct known_values values;
	struct redactor *redactor; /* All that is stored goes through it. */
	struct overlay overlay;
	struct sandbox *sandbox;
	struct mount_plan plan;
	struct limits limits;
	struct cgroup cgroup;
	struct strlist environment; /* Of every command. */
	int view;		    /* The workspace as the jail sees it. */

	struct event_base *loop;
	struct workers *workers;
	struct writes *writes;
	struct dir_renamer renamer;
	struct request_targets targets;
	struct saver *saver;
	struct watchdog *watchdog;
	struct workspace_helper *helper;
	struct decoys *decoys;
	struct recorder *recorder;
	struct alerts *alerts;
	struct verdicts *verdicts;
	struct control *control;
	struct consoles *consoles;
	struct seal_list seals; /* For the `end` event. */
	struct approvals *approvals;
	struct commands *commands;
	struct network *network;
	struct checkpointer *checkpointer;
	struct flusher *flusher;

	struct run run;
	int status;
	int first_client; /* Its socket. */
	char *failure;	  /* Set if the workspace helper has died. */
};

_Noreturn void supervisor_run(const struct launch *, int client);

#endif
