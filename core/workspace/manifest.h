/* A sorted list of a workspace's files, with the results of stat on the host. */
#ifndef CORE_WORKSPACE_MANIFEST_H
#define CORE_WORKSPACE_MANIFEST_H

#include "core/util/buffer.h"
#include "core/workspace/file_state.h"

enum entry_flag {
	ENTRY_IGNORED = 1 << 0,
	ENTRY_LARGE = 1 << 1,	   /* A large ignored file or directory, or a part of one. */
	ENTRY_LEFT_OUT = 1 << 2,   /* Unreadable, or past a limit. No snapshot has it. */
	ENTRY_GIT = 1 << 3,	   /* In a git directory. */
	ENTRY_GIT_OBJECT = 1 << 4, /* A git object, whose name determines its content. */
	ENTRY_RELOCATED = 1 << 5,  /* Its git directory lies elsewhere on the host. */
	ENTRY_RACY = 1 << 6,	   /* It may have changed again without a new timestamp. */
	ENTRY_LINKED = 1 << 7,	   /* The snapshot has a hard link to the host's file. */
	ENTRY_IN_DELTA = 1 << 8,   /* It is in the snapshot's delta layer. */
};

/* This struct is also the format on disk. */
struct manifest_entry {
	uint64_t inode;
	int64_t size, mtime, ctime;
	uint64_t path_offset;
	uint32_t mode;
	uint16_t flags;
	uint16_t source; /* An index into the sources of the host scan. */
};

/* A zeroed struct is an empty manifest. */
struct manifest {
	struct manifest_entry *entries; /* Sorted by path, so parents come first. */
	size_t count;
	struct buffer paths;
	void *mapping; /* Set if it was loaded from a file, and is read-only. */
	size_t mapped_bytes;
};

struct manifest_entry *manifest_add(struct manifest *, const char *path, const struct stat *,
				    unsigned int flags);
void manifest_sort(struct manifest *);
int manifest_save(const struct manifest *, int dir, const char *name, struct error *);
int manifest_load(struct manifest *, int dir, const char *name, struct error *);
void manifest_free(struct manifest *);

const char *manifest_path(const struct manifest *, const struct manifest_entry *);
const struct manifest_entry *manifest_find(const struct manifest *,
					   const char *path); /* Or NULL. */
/* Returns the first entry beneath a directory, and sets *end past the last. */
const struct manifest_entry *manifest_beneath(const struct manifest *, const char *directory,
					      const struct manifest_entry **end);

#define manifest_foreach(item, manifest)                                                           \
	for (const struct manifest_entry *item = (manifest)->entries;                              \
	     (item) && (item) < (manifest)->entries + (manifest)->count; (item)++)

bool entry_is_in_large_directory(const struct manifest *, const struct manifest_entry *);
/* Whether a copy of `older` is still a valid copy of `newer`. */
bool entry_is_unchanged(const struct manifest_entry *older, const struct manifest_entry *newer);
/* NULL gives an absent file. A racy entry gets a ctime of 0, which matches no file. */
struct file_state entry_state(const struct manifest_entry *);

#endif
