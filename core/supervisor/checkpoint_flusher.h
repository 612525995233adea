/*
 * Puts checkpoints on the disk, in the background and a moment late. The jail's own files are never
 * synced, so after a power cut these are what a session has.
 */
#ifndef CORE_SUPERVISOR_CHECKPOINT_FLUSHER_H
#define CORE_SUPERVISOR_CHECKPOINT_FLUSHER_H

#include <event2/event.h>

#include "core/workspace/checkpoint_writer.h"

struct flusher;

/* A new session's snapshot is synced with its first checkpoint. Returns NULL on failure. */
struct flusher *flusher_new(struct event_base *, int session_dir, bool is_new, struct error *);
void flusher_add(struct flusher *, const struct pending_checkpoint *);
void flusher_finish(struct flusher *); /* Blocks, so it comes after the clients have been told. */

#endif
