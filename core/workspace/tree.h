/*
 * Reads a tree that the jail wrote. The jail may have taken our own permissions away, so they
 * are granted for the moment of opening. Failures set errno.
 */
#ifndef CORE_WORKSPACE_TREE_H
#define CORE_WORKSPACE_TREE_H

#include <sys/stat.h>

#include "core/base/text.h"

/* The start of the name of the folder in which a transaction gathers its files. */
#define STAGING_PREFIX ".fumehood-staging-"

struct tree_entry {
	char *path;
	struct stat status;
	bool opaque; /* A folder that hides what the workspace has in it. */
};

/* Returns 1 to enter a folder, 0 to go on, or -1 to stop. */
typedef int tree_visit_fn(void *context, const struct tree_entry *, struct error *);

int tree_find(int dir, const char *path); /* Opens as O_PATH, through no link. */
int tree_read(int handle);		  /* Reopens a file or a folder for reading. */
/* Visits all beneath top, parents first. Entries may vanish meanwhile. */
int tree_walk(int dir, const char *top, tree_visit_fn *, void *context, struct error *);
/* The same, but it visits `top` itself first, unless that is "". */
int tree_walk_from(int dir, const char *top, tree_visit_fn *, void *context, struct error *);
/* Whether a directory above the path hides what lower layers have in it. */
bool tree_is_opaque_above(int dir, const char *path);

/* Paths that are never exported: anything named .git, and our own staging folders. */
bool tree_is_reserved(const char *path);

#endif
