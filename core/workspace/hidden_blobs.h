/*
 * Finds the git objects that hold a hidden file which was never committed. `git stash -u` leaves
 * such blobs, and so does `git add` followed by `git reset`.
 */
#ifndef CORE_WORKSPACE_HIDDEN_BLOBS_H
#define CORE_WORKSPACE_HIDDEN_BLOBS_H

#include "core/git/packfile.h"
#include "core/workspace/host_scan.h"

#define STASH_LOG "logs/refs/stash"
#define HIDDEN_BLOBS_RECORD "blobs.json"

/* clang-format off */
/* The result of the last search. It lets the next one look only at what is new. */
#define BLOB_RECORD_FIELDS(F) \
	F(TEXT, key) /* A hash of all that the result depends on. */ \
	F(TEXTS, packs, .always = true) /* The indexes that were searched for stashes. */ \
	F(TEXTS, suspects, .always = true) /* The ids of hidden content, which git may not have. */ \
	F(TEXTS, committed, .always = true) /* Hidden content that is in the history. */ \
	F(TEXTS, uncommitted, .always = true) /* Suspects that git has, and `tips` do not reach. */ \
	F(TEXTS, tips, .always = true) \
	F(TEXTS, withheld, .always = true) /* The uncommitted ones that are not staged. */ \
	F(TEXTS, stashes, .always = true) /* The stash entries that need a withheld blob. */
/* clang-format on */
SCHEMA_STRUCT(blob_record, BLOB_RECORD_FIELDS);

struct hidden_blobs {
	struct host_scan *scan;
	const struct host_scan_repo *repo;
	size_t digits;	      /* The length of an id. */
	char *cache;	      /* The repository's directory in the state directory. */
	int dir;	      /* The same, locked, or -1 if there was nothing to search for. */
	struct strlist files; /* The hidden regular files. */
	struct strlist packs; /* The paths of the pack indexes, in the common git directory. */
	struct buffer stash_log;
	struct blob_record record;
};

/* Runs git only if something has changed since the last search. Always free the result. */
int hidden_blobs_find(struct hidden_blobs *, struct host_scan *, const struct host_scan_repo *,
		      struct error *);
void hidden_blobs_free(struct hidden_blobs *);

/* These take a path in the common git directory. A missing file gives NULL, or no text. */
struct manifest_entry *hidden_blobs_entry(const struct hidden_blobs *, const char *path);
int hidden_blobs_read(const struct hidden_blobs *, const char *path, struct buffer *,
		      struct error *);
int hidden_blobs_open_index(const struct hidden_blobs *, const char *path, struct pack_index *,
			    struct error *);
struct manifest_entry *hidden_blobs_loose(const struct hidden_blobs *, const char *id);

/* Returns the commit that a line of the stash's reflog names, to free, or NULL. */
char *stash_line_id(const char *line, size_t digits);

#endif
