/*
 * Reads, merges and updates git's entries for a commit of an export. An entry is "MODE ID", or ""
 * where a path is absent. Paths are relative to the top of the repository, which is one that
 * repo_of_user returned. Tables own their values.
 */
#ifndef CORE_REVIEW_COMMIT_INDEX_H
#define CORE_REVIEW_COMMIT_INDEX_H

#include "core/git/state.h"
#include "core/git/user.h"

#define ENTRY_SIZE 72

NEVER_NULL const char *entries_get(const struct table *, const char *path);
void entries_put(struct table *, const char *path, const char *entry);
int entries_of_commit(struct table *out, const struct repo *, const char *commit, struct error *);
/*
 * Stores working files as `git add` would on top of `head`, and lists their entries. It leaves out
 * what is not a file or a symlink. `scratch` is a path for a temporary index.
 */
int entries_of_files(struct table *out, const struct repo *, const struct strlist *paths,
		     const struct table *head, const char *scratch, struct error *);
/* Writes entries to the index, and removes those that are "". */
int entries_write(const struct repo *, const struct table *, struct error *);
/* Stores the content of fd. It passes the filters of `path`, unless that is NULL. */
int entry_store(char out[ENTRY_SIZE], const struct repo *, const char *mode, int fd,
		const char *path, struct error *);
/* Returns 1 for a clean three-way merge, or 0. */
int entry_merge(char out[ENTRY_SIZE], const struct repo *, const char *base, const char *ours,
		const char *theirs, struct error *);

/* Fails, naming the fix, if another git process holds the index. */
int index_check_unlocked(const struct repo *, struct error *);
/*
 * Carries the user's staged changes and index flags from one HEAD to the next. `changes` is the
 * difference between the two, as repo_diff returns it, and `moves` maps a renamed file's new path
 * to its old one. A path whose staged changes overlap is added to `overlaps`, and keeps its entry.
 * It may be repeated. With `is_trial`, it changes nothing.
 */
int index_follow(const struct repo *, const struct table *changes, const struct table *moves,
		 bool is_trial, struct strlist *overlaps, struct error *);

#endif
