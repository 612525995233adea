/*
 * Earlier states of the jail's workspace. Each checkpoint lists the paths that differ from the one
 * before, with their contents among the blobs. Ignored files and .git are left out.
 */
#ifndef CORE_REVIEW_CHECKPOINTS_H
#define CORE_REVIEW_CHECKPOINTS_H

#include "core/base/table.h"
#include "core/review/version.h"
#include "core/store/session.h"

#define CHECKPOINTS_LOG "checkpoints.jsonl"
#define CHECKPOINT_FILE_MAX (8 << 20) /* Of a larger file, only the size and times are kept. */

/* An outermost command, or else the shell or assistant that wrote. seq is 0 for the user. */
struct author {
	int64_t seq;
	char *line;
};

struct saved_file {
	char *path;
	struct version before, after;
	struct author author;
	int64_t checkpoint;
	const struct saved_file *previous; /* The same path, in an earlier checkpoint. */
};

struct checkpoint {
	int64_t id, time;
	struct author author;
	struct saved_file *files;
	size_t count, too_large;
	size_t ignored; /* Writes since the last checkpoint that it leaves out. */
};

struct checkpoints {
	off_t offset;
	struct checkpoint *items; /* The id of each is its position plus one. */
	size_t count;
	struct table latest; /* Each path's newest saved_file. */
};

/* Reads what was added since the last call. Zero is an empty list. */
int checkpoints_read(struct checkpoints *, const struct session *, struct error *);
/*
 * Appends a checkpoint with those files of the draft that changed. A draft's `before` counts only
 * for a path that no checkpoint has. Returns 1 with fields for the journal, or 0 if none changed.
 * The caller holds SESSION_CHECKPOINTS.
 */
int checkpoints_add(struct checkpoints *, const struct session *, const struct checkpoint *draft,
		    json_t *event, struct error *);
void checkpoints_free(struct checkpoints *);

/* Fills in `after` from the jail's view of the workspace. Safe on any thread. */
int saved_file_capture(struct saved_file *, int view, int session_dir, struct error *);
bool version_is_saved(const struct version *); /* False if its content was left out. */
void checkpoint_free(struct checkpoint *);

#define scoped_checkpoints scoped(checkpoints_free) struct checkpoints

#endif
