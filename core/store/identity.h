/*
 * What tells a directory from every other one, whatever its path: its inode number and its birth
 * time. A rename keeps both. A copy, a clone and a reused inode number have another birth time.
 */
#ifndef CORE_STORE_IDENTITY_H
#define CORE_STORE_IDENTITY_H

#include "core/util/json.h"

/* Zero is unknown: the file system has no stable birth times, or none was recorded. */
struct identity {
	char inode[40];	      /* The number and the birth time. */
	char file_system[24]; /* Tells snapshots apart, but on some types it changes at a boot. */
};

enum presence {
	PRESENCE_THERE,	   /* Or a directory is there, and the identities cannot be compared. */
	PRESENCE_GONE,	   /* No directory is there, or the path now leads through a symlink. */
	PRESENCE_REPLACED, /* Another directory is there. */
};

struct identity identity_of(const char *path);
bool identity_is_known(const struct identity *);
bool identity_differs(const struct identity *, const struct identity *); /* False if unknown. */
/* Whether the directory that had this identity and this real path still has the path. */
enum presence identity_presence(const struct identity *, const char *path);
/* Whether the directory that was `then` at `old_path` has left it, and is the one that is `now`. */
bool identity_has_moved(const struct identity *then, const char *old_path,
			const struct identity *now);

void identity_to_json(const struct identity *, json_t *object); /* As its field "identity". */
struct identity identity_from_json(const json_t *object);

#endif
