/* Enforces the limits on memory, processes, disk and time, and raises an alert when it does. */
#ifndef CORE_SUPERVISOR_WATCHDOG_H
#define CORE_SUPERVISOR_WATCHDOG_H

#include "core/sandbox/sandbox.h"
#include "core/supervisor/alerts.h"
#include "core/util/worker.h"

struct watchdog;

struct watchdog_spec {
	struct event_base *loop;
	const struct sandbox *sandbox;
	const struct limits *limits;
	const struct cgroup *cgroup;
	struct recorder *recorder;
	struct alerts *alerts;
	struct run *run;
	struct workers *workers;
	int session_dir;
	const struct mount_plan *plan; /* Its MOUNT_KEEP directories count towards limits.disk. */
	bool is_resumed;	       /* The session already uses an unknown amount of the disk. */
};

struct watchdog *watchdog_new(struct watchdog_spec);
/* Reports any limit that ended the first command. The workers have to be finished. */
void watchdog_close(struct watchdog *);
/* The jail can reach its process limit between two checks, so many execs bring the next forward. */
void watchdog_note_exec(struct watchdog *);
/* While the clock is held, time does not count towards limits.time. */
void watchdog_hold_clock(struct watchdog *, bool held);

#endif
