/*
 * Walks and reads directory trees, following no symlink. The jail can take our permissions away
 * from what it wrote, so these functions grant them for the moment of opening, except for
 * tree_walk_as_is. Functions without a `struct error` set errno.
 */
#ifndef CORE_WORKSPACE_TREE_H
#define CORE_WORKSPACE_TREE_H

#include <sys/stat.h>

#include "core/util/text.h"

/* The start of the name of the directory in which a transaction gathers its files. */
#define STAGING_PREFIX ".fumehood-staging-"

struct tree_entry {
	const char *path; /* Relative to the descriptor that the walk was given. */
	int dir;	  /* With `name`, this reaches the entry during the visit. */
	const char *name;
	struct stat status;
};

/* Returns 1 to enter a directory, 0 to go on, or -1 to stop. */
typedef int tree_visit_fn(void *context, const struct tree_entry *, struct error *);

int tree_find(int dir, const char *path); /* Opens as O_PATH, through no link. */
int tree_read(int handle);		  /* Reopens a file or a directory for reading. */
/*
 * Visits everything beneath `top`, shallow entries first. Entries may vanish meanwhile. If a part
 * cannot be read, the walk visits the rest and then fails.
 */
int tree_walk(int dir, const char *top, tree_visit_fn *, void *context, struct error *);
/* The same, but it never changes a permission. Use it for the user's files and a mounted overlay.
 */
int tree_walk_as_is(int dir, const char *top, tree_visit_fn *, void *context, struct error *);
/* Like tree_walk, but it visits `top` itself first, unless that is "". */
int tree_walk_from(int dir, const char *top, tree_visit_fn *, void *context, struct error *);
/* Whether the directory, or one above the path, hides what lower layers have in it. */
bool tree_is_opaque(int dir, const char *path);
bool tree_is_opaque_above(int dir, const char *path);

/* Paths that are never exported: anything named .git, and our own staging directories. */
bool tree_is_reserved(const char *path);

#endif
