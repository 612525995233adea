/*
 * Appends checkpoints. The supervisor does this for hours, so the writer keeps only each path's
 * latest state, and never holds a whole checkpoint as a JSON tree.
 */
#ifndef CORE_WORKSPACE_CHECKPOINT_WRITER_H
#define CORE_WORKSPACE_CHECKPOINT_WRITER_H

#include "core/event/event.h"
#include "core/workspace/checkpoints.h"
#include "core/workspace/ignore.h"
#include "core/workspace/snapshot.h"

struct pending_file {
	char *path;
	struct base_move *move;	  /* Or NULL. */
	struct file_state before; /* Filled in from the snapshot, if no checkpoint has the path. */
	struct file_state after;
	bool observed; /* No write to it was trapped, so it keeps its previous author. */
	bool left_out;
};

struct pending_checkpoint {
	int64_t time;
	struct author author;
	struct pending_file *files;
	size_t count, ignored;
	struct followed_move followed;
};

/* Start with a zeroed struct. The caller holds SESSION_CHECKPOINTS. */
struct checkpoint_writer {
	off_t offset;
	int64_t count;
	struct table latest;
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

/* Fills in `after` from the jail's view of the workspace. Safe on any thread. */
int pending_file_capture(struct pending_file *, int view, int session_dir, int64_t size_max,
			 struct error *);
/* Whether a file or a whole directory is ignored, or belongs to an ignored repository. */
bool checkpoint_leaves_out(const struct ignore *, const char *path, bool is_dir);

struct pending_file *pending_checkpoint_add(struct pending_checkpoint *, const char *path);
void pending_checkpoint_move_base(struct pending_checkpoint *, const char *path,
				  const struct base *before, const struct base *after);
void pending_checkpoint_free(struct pending_checkpoint *);

#define scoped_pending_checkpoint scoped(pending_checkpoint_free) struct pending_checkpoint

#endif
