/* A quick walk of a tree, which reads names and types alone and follows no link. */
#ifndef CORE_BASE_WALK_H
#define CORE_BASE_WALK_H

#include <dirent.h>
#include <stdbool.h>

struct walk_entry {
	int dir;		 /* The folder that holds it. */
	const char *path, *name; /* The path is from the top. Valid during the visit. */
	unsigned char type;	 /* DT_DIR and the like, but never DT_UNKNOWN. */
};

enum walk_step {
	WALK_STOP = -1,
	WALK_ON,
	WALK_INTO,
};

typedef enum walk_step walk_fn(void *context, const struct walk_entry *);

/*
 * Visits all beneath `start`, shallow entries first. Returns -1 if a visit stopped it, else how
 * many folders it could not read.
 */
long walk_tree(int top, const char *start, walk_fn *, void *context);

#endif
