/*
 * Earlier states of the jail's workspace. Each checkpoint lists the paths that differ from the one
 * before, with their contents among the blobs. Ignored files are left out, and git's own files are
 * listed apart.
 */
#ifndef CORE_WORKSPACE_CHECKPOINTS_H
#define CORE_WORKSPACE_CHECKPOINTS_H

#include "core/store/session.h"
#include "core/util/table.h"
#include "core/workspace/bases.h"

#define CHECKPOINTS_LOG "checkpoints.jsonl"
#define CHECKPOINT_FILE_MAX (256 << 20) /* Of a larger file, only size and times are kept. */

#define LABEL_LATEST "(latest changes)"
#define LABEL_SYNC "(sync)"

/* An outermost command, or else the shell or assistant that wrote. seq is 0 for the user. */
struct author {
	int64_t seq;
	char *line;
};

/* The blobs of a struct followed, or empty digests if the checkpoint is of no sync. */
struct followed_move {
	struct digest before, after;
};

struct saved_file {
	char *path;
	struct base_move *move; /* By a sync or a resolved conflict, or NULL. */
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
	size_t git_count; /* git's files follow the others. */
	struct followed_move followed;
	size_t ignored; /* Writes since the last checkpoint that it leaves out. */
};

struct checkpoints {
	off_t offset;
	struct checkpoint *items; /* The id of each is its position plus one. */
	size_t count;
	struct table latest, latest_git; /* Each path's newest saved_file. */
};

/* Reads what was added since the last call. Zero is an empty list. */
int checkpoints_read(struct checkpoints *, const struct session *, struct error *);
const struct saved_file *checkpoints_latest(const struct checkpoints *, const char *path);
void checkpoints_free(struct checkpoints *);

struct author author_from_json(const json_t *); /* Its line is to be freed. */
void author_to_json(const struct author *, json_t *);
bool file_state_is_saved(const struct file_state *); /* False if its content was left out. */

#define scoped_checkpoints scoped(checkpoints_free) struct checkpoints

#endif
