/* Appends checkpoints to the log of one directory: the workspace, or a part. */
#ifndef CORE_WORKSPACE_CHECKPOINT_WRITER_H
#define CORE_WORKSPACE_CHECKPOINT_WRITER_H

#include "core/workspace/checkpoints.h"

/*
 * The supervisor appends checkpoints for hours, so the writer keeps only each path's latest state,
 * and never holds a whole checkpoint as a JSON tree. Start with a zeroed struct. The caller holds
 * SESSION_CHECKPOINTS.
 */
struct checkpoint_writer {
	off_t offset;
	int64_t count;
	struct table latest;
	off_t whole_offset; /* For a part, how far the workspace's log has been counted. */
	int64_t whole_count;
};

/* Reads the checkpoints that other processes have appended. */
int checkpoint_writer_catch_up(struct checkpoint_writer *, int session_dir, struct error *);
const struct file_state *checkpoint_writer_latest(const struct checkpoint_writer *,
						  const char *path);
/*
 * Appends a checkpoint of the pending files that changed, and marks the others as left out. Returns
 * 1 with an event that borrows from the pending checkpoint, or 0 if no file changed.
 */
int checkpoint_writer_add(struct checkpoint_writer *, int session_dir, const struct snapshot *,
			  struct pending_checkpoint *, struct checkpoint_event *, struct error *);
void checkpoint_writer_free(struct checkpoint_writer *);

#endif
