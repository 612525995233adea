/*
 * The type, size, timestamps and digest of a path at one moment. Symlinks are never followed, and
 * the content of a symlink is its target.
 */
#ifndef CORE_WORKSPACE_FILE_STATE_H
#define CORE_WORKSPACE_FILE_STATE_H

#include <sys/stat.h>

#include "core/util/hash.h"
#include "core/util/json.h"

enum file_kind {
	KIND_ABSENT,
	KIND_FILE,
	KIND_EXECUTABLE,
	KIND_SYMLINK,
	KIND_DIRECTORY,
	KIND_SPECIAL
};

struct file_state {
	enum file_kind kind;
	mode_t mode;
	off_t size;
	int64_t mtime, ctime;
	struct digest digest; /* Empty until the content has been read. */
};

static inline bool file_state_is_file(const struct file_state *state)
{
	return state->kind == KIND_FILE || state->kind == KIND_EXECUTABLE;
}

static inline bool file_state_has_content(const struct file_state *state)
{
	return file_state_is_file(state) || state->kind == KIND_SYMLINK;
}

static inline bool file_state_same_digest(const struct file_state *a, const struct file_state *b)
{
	return text_equal(a->digest.hex, b->digest.hex);
}

/* Takes a string that starts with the mode of a git blob. */
enum file_kind file_kind_from_git(const char *mode);
struct file_state file_state_from_status(const struct stat *); /* A whiteout is absent. */
/* Fills in everything but the digest. A path that leads through a symlink or a file is absent. */
int file_state_stat(struct file_state *, int dir, const char *path, struct error *);
/* Like file_state_stat, and also opens the content. *fd is -1 if there is none. */
int file_state_open(struct file_state *, int *fd, int dir, const char *path, struct error *);
/* Opens a regular file, or else a copy of a symlink's target. It changes no mode. Sets errno. */
int file_open_content(int dir, const char *path, bool is_symlink);
int file_state_hash(struct file_state *, int dir, const char *path, struct error *);
/* Like file_state_hash, and also stores the content as a blob. */
int file_state_store(struct file_state *, int dir, const char *path, int session_dir,
		     struct error *);

/* Stores these bytes as a blob, and sets the size and the digest. */
int file_state_store_bytes(struct file_state *, int session_dir, const struct buffer *,
			   struct error *);

/* Compares the kinds and the digests. A digest that is not known differs from every other. */
bool file_state_same(const struct file_state *, const struct file_state *);
/* Like file_state_same, but a directory or a special file counts as absent. */
bool file_state_same_content(const struct file_state *, const struct file_state *);
/* Whether the file at a path is the same in that sense. It is not if it cannot be read. */
bool file_state_is_at(const struct file_state *, int dir, const char *path);
/* Compares the kinds, the sizes and the timestamps. */
bool file_state_untouched(const struct file_state *, const struct file_state *);
struct digest digest_from_json(const json_t *, const char *key); /* Empty unless it is valid. */
json_t *file_state_to_json(const struct file_state *);
struct file_state file_state_from_json(const json_t *);

#endif
