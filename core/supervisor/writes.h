/* Gives each trapped write its verdict, and records the writes that only inotify has seen. */
#ifndef CORE_SUPERVISOR_WRITES_H
#define CORE_SUPERVISOR_WRITES_H

#include "core/supervisor/dir_rename_trap.h"

struct writes;

struct writes_spec {
	struct event_base *loop;
	struct overlay *overlays; /* For overlay_locate. */
	struct recorder *recorder;
	struct approvals *approvals;
	struct checkpointer *checkpointer;
	const struct dir_renamer *renamer;
};

int writes_open(struct writes **out, struct writes_spec, struct error *);
void writes_close(struct writes *); /* Records the last changes once the jail is gone. */

void writes_submit(struct writes *, struct trap *); /* Answers and frees the trap. */
/* Reads the bases again after an export, a sync or a rewind. Its event may be NULL. */
int writes_reload(struct writes *, const struct journal_event *, struct error *);

#endif
