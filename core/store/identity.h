/*
 * Identifies a directory by its inode number and birth time, independently of its path. A rename
 * keeps both. A copy, a clone and a reused inode number have a different birth time.
 */
#ifndef CORE_STORE_IDENTITY_H
#define CORE_STORE_IDENTITY_H

#include "core/util/json.h"

/* A zeroed identity is unknown: the file system has no stable birth times, or none was recorded. */
struct identity {
	char inode[40]; /* The inode number and the birth time. */
	/* The fsid. It tells file system snapshots apart, but may change at a reboot. */
	char file_system[24];
};

enum presence {
	PRESENCE_THERE,	   /* Also if the identities cannot be compared. */
	PRESENCE_GONE,	   /* No directory is there, or the path now leads through a symlink. */
	PRESENCE_REPLACED, /* Another directory is there. */
};

struct identity identity_of(const char *path);
bool identity_is_known(const struct identity *);
bool identity_differs(const struct identity *, const struct identity *); /* False if unknown. */
/* Checks whether the directory with this identity is still at this real path. */
enum presence identity_presence(const struct identity *, const char *path);
/* Whether `then` and `now` are the same directory, and it is no longer at `old_path`. */
bool identity_has_moved(const struct identity *then, const char *old_path,
			const struct identity *now);

void identity_to_json(const struct identity *, json_t *object); /* Sets the key "identity". */
struct identity identity_from_json(const json_t *object);

#endif
