/*
 * Walks and reads directory trees without following symlinks. The jail can remove the owner's
 * permissions from its files, so these functions, except for tree_walk_as_is, add them back
 * temporarily. Functions without a `struct error` set errno.
 */
#ifndef CORE_WORKSPACE_TREE_H
#define CORE_WORKSPACE_TREE_H

#include <sys/stat.h>

#include "core/util/memory.h"
#include "core/util/text.h"

/* New files are written in a directory with this prefix, and then renamed into place. */
#define STAGING_PREFIX ".fumehood-staging-"

struct tree_entry {
	const char *path; /* Relative to the descriptor that the walk was given. */
	int dir;	  /* With `name`, this reaches the entry during the visit. */
	const char *name;
	struct stat status;
};

/* Returns 1 to enter a directory, 0 to go on, or -1 to stop. */
typedef int tree_visit_fn(void *context, const struct tree_entry *, struct error *);

int tree_find(int dir, const char *path); /* Opens with O_PATH. */
int tree_read(int handle);		  /* Reopens a file or a directory for reading. */
/*
 * Visits everything beneath `top`, shallow entries first. Entries may vanish meanwhile. If a part
 * cannot be read, the walk visits the rest and then fails.
 */
int tree_walk(int dir, const char *top, tree_visit_fn *, void *context, struct error *);
/* Like tree_walk, but never changes a mode: for the user's files and for a mounted overlay. */
int tree_walk_as_is(int dir, const char *top, tree_visit_fn *, void *context, struct error *);
/* Adds `top` and the directories that tree_walk_as_is can reach beneath it. */
void tree_list_directories(struct strlist *out, int dir, const char *top);
/* Whether the directory, or a parent of the path, is an opaque directory of an upper layer. */
bool tree_is_opaque(int dir, const char *path);
bool tree_is_opaque_above(int dir, const char *path);

/* Cuts the last name off a relative path. Returns false, and leaves it, if it is the only one. */
bool tree_go_up(char *path);
/* Whether a path is never exported, because it is in a .git or in a staging directory. */
bool tree_is_reserved(const char *path);

bool git_path_is_inside(const char *path); /* Whether it is a .git, or lies in one. */
bool git_path_is_object(const char *path); /* A loose object, a packfile or an LFS object. */

#endif
