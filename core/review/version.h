/* What a path holds at one moment. No link is ever followed, and a link's content is its text. */
#ifndef CORE_REVIEW_VERSION_H
#define CORE_REVIEW_VERSION_H

#include <sys/stat.h>

#include "core/base/hash.h"
#include "core/base/json.h"

enum kind { KIND_ABSENT, KIND_FILE, KIND_EXECUTABLE, KIND_LINK, KIND_FOLDER, KIND_SPECIAL };

struct version {
	enum kind kind;
	mode_t mode;
	off_t size;
	int64_t mtime, ctime;
	struct digest digest; /* Empty until the content has been read. */
};

static inline bool version_is_file(const struct version *version)
{
	return version->kind == KIND_FILE || version->kind == KIND_EXECUTABLE;
}

static inline bool version_has_content(const struct version *version)
{
	return version_is_file(version) || version->kind == KIND_LINK;
}

struct version version_from_status(const struct stat *); /* A whiteout is absent. */
/* Fills in all but the digest. A path through a link or a file is absent. */
int version_look(struct version *, int dir, const char *path, struct error *);
/* Looks, and opens the content. *fd is -1 if there is none. */
int version_open(struct version *, int *fd, int dir, const char *path, struct error *);
int version_hash(struct version *, int dir, const char *path, struct error *);
/* Hashes, and keeps the content among the session's blobs. */
int version_store(struct version *, int dir, const char *path, int session_dir, struct error *);

bool version_same(const struct version *, const struct version *);	/* By kind and digest. */
bool version_untouched(const struct version *, const struct version *); /* By size and times. */
json_t *version_to_json(const struct version *);
struct version version_from_json(const json_t *);

#endif
