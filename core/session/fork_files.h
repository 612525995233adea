/*
 * Copies the directories that a jail writes to: its upper layers, HOME, what it made beside the
 * workspace, and its conversations. Each update copies only what has changed since the last, so
 * most of the work is done before a running jail is frozen.
 */
#ifndef CORE_SESSION_FORK_FILES_H
#define CORE_SESSION_FORK_FILES_H

#include "core/event/timeline.h"
#include "core/session/outputs.h"

struct fork_files {
	struct mirror **mirrors;
	size_t count;
	struct table run_files; /* From derive_list_run_files. */
	struct outputs outputs;
	const struct timeline *timeline; /* The origin's, which shows what it has written. */
};

/* Takes a zeroed struct. Keep the timeline up to date, and always free the struct. */
int fork_files_open(struct fork_files *, const struct session *origin, const struct session *fork,
		    bool leaves_outputs_out, const struct timeline *, struct error *);
/* Returns 1 if the origin's files had changed since the last update, or 0. */
int fork_files_update(struct fork_files *, struct error *);
int fork_files_finish(const struct fork_files *, struct error *);
/* Opens the copy of a regular file, by its path from the jail's HOME, or returns -1. */
int fork_files_open_kept(const struct fork_files *, const char *path);
void fork_files_free(struct fork_files *);

#endif
