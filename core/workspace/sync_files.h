/* Plans the file part of a sync: the new content and the new base of each of the jail's files. */
#ifndef CORE_WORKSPACE_SYNC_FILES_H
#define CORE_WORKSPACE_SYNC_FILES_H

#include "core/workspace/sync_state.h"

enum file_action {
	FILE_KEEP,   /* Only the base is updated. */
	FILE_COPY,   /* The host's file is copied in. */
	FILE_MERGED, /* A merge result is written from its blob. */
	FILE_DELETE,
	FILE_MAKE_DIRECTORY,
	FILE_REMOVE_DIRECTORY,
};

struct file_step {
	char *path;
	const struct manifest_entry *entry; /* The host's file, or NULL. */
	enum file_action action;
	struct base_move base;
	/* The merge base: the old base, or the file in a jail commit that the user has merged. */
	struct base ancestor;
	struct file_state jail, wanted; /* The jail's file before and after the sync. */
	const char *conflict;		/* If set, the step runs only when conflicts are kept. */
	const char *renamed_from;	/* The old path whose edits this file receives, or NULL. */
	bool is_touch;			/* The host's file has new times, and the same content. */
	bool is_ignored;
	bool is_in_host; /* The host's file already contains some or all of the jail's edits. */
	/* One side renamed the file, so the other's edits move to the new name. */
	bool carries_edits;
	bool is_done;
};

struct file_plan {
	struct jail_edit *jail_edit; /* It is begun only when checkpoints are needed. */
	const struct jail_fs *jail_fs;
	struct overlay *overlay;
	const struct host_scan *host_scan;
	const struct sync_state *followed;
	bool with_large;
	bool only_hiding; /* Only remove newly hidden files, and bring in revealed ones. */

	struct file_step *steps; /* Sorted by path. */
	size_t count;
	struct strlist notices;
	struct other_exports *others; /* For sync_others.h. */
	bool jail_has_edits;	      /* Computed only if the plan has ignored files. */
};

int file_plan_make(struct file_plan *, struct error *);
struct file_step *file_plan_find(const struct file_plan *, const char *path); /* Or NULL. */
void file_plan_free(struct file_plan *);

#endif
