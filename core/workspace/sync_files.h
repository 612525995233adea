/* The three-way merge of a sync: what each of the jail's files and bases is to become. */
#ifndef CORE_WORKSPACE_SYNC_FILES_H
#define CORE_WORKSPACE_SYNC_FILES_H

#include "core/workspace/sync_state.h"

enum file_action {
	FILE_KEEP,   /* Only the base moves. */
	FILE_COPY,   /* From the host. */
	FILE_MERGED, /* From the blobs. */
	FILE_DELETE,
	FILE_MAKE_DIRECTORY,
	FILE_REMOVE_DIRECTORY,
};

struct file_step {
	char *path;
	const struct manifest_entry *entry; /* The host's, or NULL. */
	enum file_action action;
	struct base_move base;
	struct base ancestor; /* Of both sides: the base, or the file of a commit that the user
				 merged. */
	struct file_state jail, wanted; /* What the jail has now, and is to have. */
	const char *conflict;		/* If it has one, the step is taken only on request. */
	const char *renamed_from;	/* The path of the step whose edits it gets, or NULL. */
	bool is_touch;			/* The host's file has new times, and the same content. */
	bool is_ignored;
	bool is_absorbed; /* The host's file has the jail's edits, or earlier ones of the jail's. */
	bool carries_edits; /* One side renamed it, and the other's edits go to its new name. */
	bool is_done;
};

struct file_plan {
	struct jail_edit *jail_edit; /* It is begun only once checkpoints are needed. */
	const struct jail_fs *jail_fs;
	struct overlay *overlay;
	const struct host_scan *host_scan;
	const struct sync_state *followed;
	bool with_large;
	bool only_hiding; /* Only take out what files.hide has come to name. */

	struct file_step *steps; /* Sorted by path. */
	size_t count;
	struct strlist notices;
	bool jail_has_edits; /* Known only if a step is ignored. */
};

int file_plan_make(struct file_plan *, struct error *);
struct file_step *file_plan_find(const struct file_plan *, const char *path); /* Or NULL. */
void file_plan_free(struct file_plan *);

#endif
