/*
 * Syncs checkpoints to the disk in the background, a second after they are saved. The jail's own
 * files are never synced, so after a power cut a session is restored from its checkpoints.
 */
#ifndef CORE_SUPERVISOR_CHECKPOINT_FLUSHER_H
#define CORE_SUPERVISOR_CHECKPOINT_FLUSHER_H

#include <event2/event.h>

#include "core/workspace/checkpoint_writer.h"

struct flusher;

/* A new session's snapshot is synced along with its first checkpoint. */
int flusher_open(struct flusher **out, struct event_base *, int session_dir, bool is_new,
		 struct error *);
void flusher_add(struct flusher *, const struct pending_checkpoint *);
/* Syncs the rest. This blocks, so call it after the clients have been told of the end. */
void flusher_finish(struct flusher *);

#endif
