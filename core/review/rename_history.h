/*
 * The renames in a session's journal. They tell where a file went when its content cannot: when it
 * is empty, was rewritten, or has copies. A recorded call may have failed, so they are only hints.
 */
#ifndef CORE_REVIEW_RENAME_HISTORY_H
#define CORE_REVIEW_RENAME_HISTORY_H

#include "core/util/table.h"

struct rename_history {
	struct table by_old_path;
};

/* A missing or damaged journal gives what could be read. Zero is an empty history. */
void rename_history_read(struct rename_history *, int session_dir);
/* The number of the last rename of path or of a directory above it, from 1; or 0. */
size_t rename_history_last(const struct rename_history *, const char *path);
/*
 * Where the first such rename from *number on took it, to free, or NULL. It sets *number past that
 * rename.
 */
char *rename_history_follow(const struct rename_history *, const char *path, size_t *number);
void rename_history_free(struct rename_history *);

#define scoped_rename_history scoped(rename_history_free) struct rename_history

#endif
