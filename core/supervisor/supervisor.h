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
	struct detectors *detectors;
	uint64_t halts; /* How many alerts have paused or stopped the jail. */
	struct control *control;
	struct console *consoles; /* A list, which ends with that of the first command. */
	struct seal_list seals;	  /* For the `end` event. */
	struct approvals *approvals;
	struct commands *commands;
	struct network *network;
	struct checkpointer *checkpointer;
	struct flusher *flusher;

	struct event *stop_timer;
	int stop_stage; /* 0 until it is asked to stop. */
	bool is_ending; /* It was asked to stop, or its command has ended. */
	bool announced, paused, paused_by_alert, jail_gone, timed_out, was_halted;
	int status;
	char *failure; /* Why the jail was killed. */
};

_Noreturn void supervisor_run(const struct launch *, int client);

/* Masks the event and appends it. Returns its seq, or -1. */
int64_t supervisor_append(struct supervisor *, const struct journal_event *, struct error *);
/* Also shows it to the detectors. If the journal cannot be written, it kills the jail and returns
 * -1. */
int64_t supervisor_record(struct supervisor *, const struct journal_event *);
/* Something that the user should know, and that is no fault of the jail's. */
void supervisor_notice(struct supervisor *, const char *format, ...) PRINTF_LIKE(2, 3);
void supervisor_pause(struct supervisor *, bool paused);
void supervisor_stop(struct supervisor *); /* Asks the jail's processes to end, then kills them. */

#endif
