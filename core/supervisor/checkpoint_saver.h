/* Copies the files of each checkpoint on a background thread, in order, and records it. */
#ifndef CORE_SUPERVISOR_CHECKPOINT_SAVER_H
#define CORE_SUPERVISOR_CHECKPOINT_SAVER_H

#include "core/supervisor/alerts.h"
#include "core/supervisor/checkpoint_flusher.h"
#include "core/workspace/overlay.h"

struct saver;

struct saver_spec {
	const struct overlay *overlay;
	int view; /* The workspace as the jail sees it. */
	struct recorder *recorder;
	struct alerts *alerts;
	struct flusher *flusher;
};

int saver_open(struct saver **out, struct event_base *, struct saver_spec, struct error *);
void saver_close(struct saver *); /* Waits for every checkpoint to be saved, and frees. */
void saver_submit(struct saver *,
		  const struct pending_checkpoint *); /* Owns the draft's contents. */
/* Returns once no submitted checkpoint still has to copy the file, which may then be changed. */
void saver_copy_now(struct saver *, const char *path);

#endif
