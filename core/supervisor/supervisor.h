/* The modules and the state of one supervisor. assembly.h creates them, and hooks.h connects them.
 */
#ifndef CORE_SUPERVISOR_SUPERVISOR_H
#define CORE_SUPERVISOR_SUPERVISOR_H

#include "core/event/journal.h"
#include "core/ipc/launch_message.h"
#include "core/policy/policy.h"
#include "core/sandbox/sandbox.h"
#include "core/store/parts.h"
#include "core/supervisor/commands.h"
#include "core/supervisor/console.h"
#include "core/supervisor/control.h"
#include "core/supervisor/decoys.h"
#include "core/supervisor/network.h"
#include "core/supervisor/setup_run.h"
#include "core/supervisor/status_feed.h"
#include "core/supervisor/watchdog.h"
#include "core/supervisor/workspace_helper.h"
#include "core/supervisor/writes.h"

struct supervisor {
	const struct launch *launch;
	struct session *session;
	struct policy policy;
	json_t *recorded_policy; /* For the `start` event. */
	struct journal *journal;
	struct known_values values;
	struct redactor *redactor;		/* Everything that is stored passes through it. */
	struct overlay overlays[1 + PARTS_MAX]; /* The workspace's, and then those of the parts. */
	struct sandbox *sandbox;
	struct mount_plan plan;
	struct limits limits;
	struct cgroup cgroup;
	struct strlist environment; /* Every command in the jail starts with it. */
	struct strlist credential_names;
	int views[1 + PARTS_MAX]; /* The same directories as the jail sees them. */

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
	struct status_feed *status;
	struct seal_list seals; /* For the `end` event. */
	struct approvals *approvals;
	struct commands *commands;
	struct offers *offers;
	struct network *network;
	struct checkpointer *checkpointer;

	struct setup_run setup;
	struct run run;
	int exit_status; /* The first command's. */
	char *failure;	 /* Set if the workspace helper has died. */
};

#endif
