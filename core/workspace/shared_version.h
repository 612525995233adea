/*
 * A fork starts with its origin's changes, so the two have a newer merge base than the base. Both
 * keep that version of each changed file, and pass it on to their later forks.
 */
#ifndef CORE_WORKSPACE_SHARED_VERSION_H
#define CORE_WORKSPACE_SHARED_VERSION_H

#include "core/workspace/checkpoints.h"
#include "core/workspace/overlay.h"

#define FORK_POINTS_LOG "forks.jsonl"

struct fork_point {
	char *fork, *origin; /* Session ids. */
	int64_t time;	     /* When the origin had these files. */
	struct table files;  /* Maps a path to a base_move, from its base then to its content. */
};

/* Those of one directory, oldest first. Start with a zeroed struct. */
struct fork_points {
	struct fork_point *items;
	size_t count;
};

int fork_points_read(struct fork_points *, const struct session *, struct error *);
void fork_points_list(const struct fork_points *, struct strlist *forks);
/* Returns the last one shared with another session, which has those of `forks`, or NULL. */
const struct fork_point *fork_points_find(const struct fork_points *, const char *other,
					  const struct strlist *forks);
void fork_points_free(struct fork_points *);

/* These two leave it to the caller to copy the blobs. */
int fork_points_inherit(const struct session *origin, const struct session *fork, int64_t until,
			struct error *);
/* Adds a new fork's files, which its checkpoints have, to its own log and to its origin's. */
int fork_points_add(const struct session *origin, const struct overlay *fork,
		    const struct checkpoints *, int64_t time, struct error *);

/*
 * Finds a file's version at a fork point, with the later updates of our base merged in. Returns 1,
 * or 0 if it has nothing that the base lacks. A merged content is stored in the overlay's session.
 */
int shared_version_find(struct base *out, const struct overlay *, const struct fork_point *,
			const char *path, struct error *);
/* Merges the change from `ancestor` to `theirs` into `ours`. Returns 1, or 0 for a conflict. */
int base_merge(struct base *ours, const struct overlay *, const char *path,
	       const struct base *ancestor, const struct base *theirs, struct error *);

#define scoped_fork_points scoped(fork_points_free) struct fork_points

#endif
