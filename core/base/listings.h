/*
 * What an earlier walk found of interest in each folder. A folder's change time moves whenever a
 * name in it does, so while that stands the folder need not be read again.
 */
#ifndef CORE_BASE_LISTINGS_H
#define CORE_BASE_LISTINGS_H

#include <sys/stat.h>

#include "core/base/buffer.h"
#include "core/base/table.h"

struct listings {
	int dir;
	const char *file, *question; /* Listings made for another question are not used. */
	dev_t device;
	int64_t settled; /* A folder that changed later could change again within the same tick. */
	struct buffer old, fresh;
	struct table index;
	bool is_noting;
	size_t start; /* Of the current folder, in `fresh`. */
	size_t names_read;
};

/* Returns false where the tree's file system keeps no reliable times. A damaged file is empty. */
bool listings_open(struct listings *, int top, int dir, const char *file, const char *question);
/*
 * Returns the folder's entries, each a type, a name and a NUL, with one more NUL after the last.
 * Or NULL, and then those of interest are to be noted, and the folder ended.
 */
const char *listings_find(struct listings *, int folder, const char *path);
void listings_note(struct listings *, unsigned char type, const char *name);
void listings_end_folder(struct listings *, bool is_whole, size_t names_read);
void listings_close(struct listings *); /* Saves them, if that spares the next walk much. */

#endif
