/* Copies the files of checkpoints on a thread of its own, in order. */
#ifndef CORE_SUPERVISOR_CHECKPOINT_SAVER_H
#define CORE_SUPERVISOR_CHECKPOINT_SAVER_H

#include "core/supervisor/supervisor.h"
#include "core/workspace/checkpoint_writer.h"

struct saver;

int saver_open(struct saver **out, struct supervisor *, struct error *);
void saver_submit(struct saver *,
		  const struct pending_checkpoint *); /* Takes what the draft holds. */
void saver_hurry(struct saver *, const char *path);   /* Copies it now if it is still waiting. */
void saver_close(struct saver *);		      /* Waits for all that was submitted. */

#endif
