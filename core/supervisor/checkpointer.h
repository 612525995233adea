/*
 * Notes who writes each file, and has a checkpoint taken when a command or a burst of edits ends.
 */
#ifndef CORE_SUPERVISOR_CHECKPOINTER_H
#define CORE_SUPERVISOR_CHECKPOINTER_H

#include "core/supervisor/supervisor.h"

int checkpointer_open(struct checkpointer **out, struct supervisor *, struct error *);
/* These three come just before the call goes ahead. */
void checkpointer_command_starts(struct checkpointer *, const struct trap *, int64_t seq);
void checkpointer_write_starts(struct checkpointer *, const struct trap *);
void checkpointer_directory_moves(struct checkpointer *, const struct trap *, const struct action *,
				  const struct strlist *files);
void checkpointer_observed(struct checkpointer *, const char *path); /* It changed on disk. */
void checkpointer_process_ended(struct checkpointer *, int jail_pid);
void checkpointer_close(struct checkpointer *); /* Saves the rest, and waits for that. */

#endif
