/*
 * Earlier states of the jail's workspace. Each checkpoint lists the paths that changed since the
 * previous one, and stores their contents as blobs. Ignored files are left out, and git's own files
 * are listed separately.
 */
#ifndef CORE_WORKSPACE_CHECKPOINTS_H
#define CORE_WORKSPACE_CHECKPOINTS_H

#include "core/event/event.h"
#include "core/store/parts.h"
#include "core/util/table.h"
#include "core/workspace/bases.h"
#include "core/workspace/ignore.h"
#include "core/workspace/snapshot.h"

#define CHECKPOINTS_LOG "checkpoints.jsonl"
/* For a larger file, only the size and the timestamps are kept. */
#define CHECKPOINT_FILE_MAX (256 << 20)

#define LABEL_LATEST "(latest changes)"
#define LABEL_REVERT "(your revert)"
#define LABEL_TAKE "(from another session)"
#define LABEL_SYNC "(sync)"
#define LABEL_FORK "(fork of " /* The origin's id and a parenthesis follow. */

/* The top-level command, shell or assistant that wrote a file. seq is 0 for the user. */
struct author {
	int64_t seq;
	char *line;
};

/* The blobs of the sync state before and after a sync. Both are empty for other checkpoints. */
struct followed_move {
	struct digest before, after;
};

struct saved_file {
	char *path;
	struct base_move *move; /* The base's update by a sync or a conflict resolution, or NULL. */
	struct file_state before, after;
	struct author author;
	int64_t checkpoint;
	bool is_ignored; /* It was saved only because the user changed it. No pack has its content.
			  */
	const struct saved_file *previous; /* The same path, in an earlier checkpoint. */
};

struct checkpoint {
	int64_t id, time;
	off_t offset;	  /* Where its line starts in the log. */
	off_t bases_size; /* Of BASES_LOG at that time, or -1 if that is not known. */
	struct author author;
	struct saved_file *files;
	size_t count, too_large;
	size_t git_count; /* The number of git's own files, which follow the others. */
	struct followed_move followed;
	size_t ignored; /* The number of writes to ignored files since the last checkpoint. */
};

struct checkpoints {
	off_t offset;
	bool is_packed;
	struct checkpoint *items; /* The id of each is its position plus one. */
	size_t count;
	struct table latest, latest_git; /* Each path's newest saved_file. */
};

/* Reads the checkpoints added since the last call. Start with a zeroed struct. */
int checkpoints_read(struct checkpoints *, const struct session *, struct error *);
const struct saved_file *checkpoints_latest(const struct checkpoints *, const char *path);
/* Checkpoint 0 is the start of a session. A fork starts at its first checkpoint. */
int64_t checkpoints_resolve(const struct checkpoints *, int64_t id);
void checkpoints_free(struct checkpoints *);

bool file_state_is_saved(const struct file_state *); /* False if its content was left out. */

#define scoped_checkpoints scoped(checkpoints_free) struct checkpoints

/* The checkpoints of a session's directories, by index. Start with a zeroed struct. */
struct all_checkpoints {
	const struct session *session;
	struct checkpoints of[PARTS_MAX + 1];
};

/* Reads the checkpoints added since the last call. */
int checkpoints_read_all(struct all_checkpoints *, const struct session *, struct error *);
/* Returns one checkpoint with the counts of all directories, and without its files. */
struct checkpoint checkpoints_total(const struct all_checkpoints *, size_t position);
void checkpoints_free_all(struct all_checkpoints *);

#define scoped_all_checkpoints scoped(checkpoints_free_all) struct all_checkpoints

struct pending_file {
	char *path;
	struct base_move *move;	  /* Or NULL. */
	struct file_state before; /* Filled in from the snapshot, if no checkpoint has the path. */
	struct file_state after;
	bool observed; /* No write to it was trapped, so it keeps its previous author. */
	bool left_out, is_ignored;
};

struct pending_checkpoint {
	int64_t time;
	struct author author;
	struct pending_file *files;
	size_t count, ignored;
	struct followed_move followed;
	const struct session *whole; /* For a checkpoint in a part, the part's session. */
	int64_t id; /* For a part, that of a checkpoint just added elsewhere, to share. Or 0. */
};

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
