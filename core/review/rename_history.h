/*
 * The renames in a session's journal. They show where a file went when its content cannot, because
 * it is empty, was rewritten, or has copies. A recorded call may have failed, so they are only
 * hints.
 */
#ifndef CORE_REVIEW_RENAME_HISTORY_H
#define CORE_REVIEW_RENAME_HISTORY_H

#include "core/util/table.h"

struct rename_history {
	struct table by_old_path;
};

/* Fills a zeroed struct. For a missing or damaged journal, it reads as much as it can. */
void rename_history_read(struct rename_history *, int session_dir);
/* Returns the number, from 1, of the last rename of the path or of a parent directory, or 0. */
size_t rename_history_last(const struct rename_history *, const char *path);
/*
 * Returns the new path after the first such rename from *number on, to free, or NULL. It sets
 * *number past that rename.
 */
char *rename_history_follow(const struct rename_history *, const char *path, size_t *number);
void rename_history_free(struct rename_history *);

#define scoped_rename_history scoped(rename_history_free) struct rename_history

#endif
