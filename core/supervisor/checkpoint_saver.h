/*
 * Copies the files of each checkpoint on a background thread, in order, and records it. A second
 * later another thread flushes it to the disk. The jail's own files are never flushed, so after
 * a power cut a session is restored from its checkpoints.
 */
#ifndef CORE_SUPERVISOR_CHECKPOINT_SAVER_H
#define CORE_SUPERVISOR_CHECKPOINT_SAVER_H

#include "core/supervisor/alerts.h"
#include "core/util/loop.h"
#include "core/workspace/checkpoints.h"
#include "core/workspace/overlay.h"

struct saver;

struct saver_spec {
	struct overlay *overlays; /* For overlay_locate. */
	const int *views;	  /* The same directories as the jail sees them. */
	struct recorder *recorder;
	struct alerts *alerts;
	bool is_new; /* The session was not resumed. */
};

int saver_open(struct saver **out, struct event_base *, struct saver_spec, struct error *);
void saver_close(struct saver *); /* Waits for every checkpoint to be saved. */
/* Flushes the rest. This blocks, so call it after the clients have been told of the end. */
void saver_flush(struct saver *);
/* Takes over the draft's contents. */
void saver_submit(struct saver *, const struct pending_checkpoint *);
/* Returns once no submitted checkpoint still has to copy the file, which may then be changed. */
void saver_copy_now(struct saver *, const char *path);

#endif
