/*
 * Tracks which command writes each file, and takes a checkpoint when that command exits or a burst
 * of edits ends.
 */
#ifndef CORE_SUPERVISOR_CHECKPOINTER_H
#define CORE_SUPERVISOR_CHECKPOINTER_H

#include "core/sandbox/sandbox.h"
#include "core/supervisor/checkpoint_saver.h"

struct checkpointer;

/* Without `traps_writes`, no write has a known author. */
struct checkpointer *checkpointer_new(struct event_base *, struct overlay *overlays,
				      struct redactor *, struct saver *, bool traps_writes);
void checkpointer_close(struct checkpointer *); /* Submits the last checkpoints. */
/* Takes a checkpoint of the changes that a new session got from a cached set-up. */
int checkpointer_add_cached(struct checkpointer *, struct error *);

/* Call these three just before the trapped call goes ahead. */
void checkpointer_command_starts(struct checkpointer *, const struct trap *, int64_t seq);
void checkpointer_write_starts(struct checkpointer *, const struct trap *);
void checkpointer_files_move(struct checkpointer *, const struct trap *, const char *from,
			     const char *to, const struct strlist *files);

void checkpointer_observed(struct checkpointer *, const char *path); /* inotify saw a change. */
void checkpointer_process_ended(struct checkpointer *, int jail_pid);

#endif
