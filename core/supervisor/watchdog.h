/* Enforces the limits on memory, processes, disk and time, and raises an alert when it does. */
#ifndef CORE_SUPERVISOR_WATCHDOG_H
#define CORE_SUPERVISOR_WATCHDOG_H

#include "core/supervisor/alerts.h"
#include "core/supervisor/disk_quota.h"

struct watchdog;

struct watchdog_spec {
	struct event_base *loop;
	const struct sandbox *sandbox;
	const struct limits *limits;
	const struct cgroup *cgroup;
	struct recorder *recorder;
	struct alerts *alerts;
	struct run *run;
	struct disk_quota_spec disk;
};

struct watchdog *watchdog_new(struct watchdog_spec);
/* Reports any limit that ended the first command, and frees. The workers have to be finished. */
void watchdog_close(struct watchdog *);
/* The jail can reach its process limit between two checks, so many execs bring the next forward. */
void watchdog_note_exec(struct watchdog *);

#endif
