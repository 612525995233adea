/*
 * Earlier states of the jail's workspace. Each checkpoint lists the paths that changed since the
 * previous one, and stores their contents as blobs. Ignored files are left out, and git's own files
 * are listed separately.
 */
#ifndef CORE_WORKSPACE_CHECKPOINTS_H
#define CORE_WORKSPACE_CHECKPOINTS_H

#include "core/store/session.h"
#include "core/util/table.h"
#include "core/workspace/bases.h"

#define CHECKPOINTS_LOG "checkpoints.jsonl"
/* For a larger file, only the size and the timestamps are kept. */
#define CHECKPOINT_FILE_MAX (256 << 20)

#define LABEL_LATEST "(latest changes)"
#define LABEL_SYNC "(sync)"

/*
 * The top-level command that wrote a file, or else the shell or assistant. seq is 0 for the user.
 */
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
	const struct saved_file *previous; /* The same path, in an earlier checkpoint. */
};

struct checkpoint {
	int64_t id, time;
	struct author author;
	struct saved_file *files;
	size_t count, too_large;
	size_t git_count; /* The number of git's own files, which follow the others. */
	struct followed_move followed;
	size_t ignored; /* The number of writes to ignored files since the last checkpoint. */
};

struct checkpoints {
	off_t offset;
	struct checkpoint *items; /* The id of each is its position plus one. */
	size_t count;
	struct table latest, latest_git; /* Each path's newest saved_file. */
};

/* Reads the checkpoints added since the last call. Start with a zeroed struct. */
int checkpoints_read(struct checkpoints *, const struct session *, struct error *);
const struct saved_file *checkpoints_latest(const struct checkpoints *, const char *path);
void checkpoints_free(struct checkpoints *);

struct author author_from_json(const json_t *); /* The caller frees `line`. */
void author_to_json(const struct author *, json_t *);
bool file_state_is_saved(const struct file_state *); /* False if its content was left out. */

#define scoped_checkpoints scoped(checkpoints_free) struct checkpoints

#endif
