/*
 * Renames a directory that has a part in an overlay's lower layers, which a rootless overlay
 * refuses with EXDEV. All go through `view`, the mounted overlay, are safe on any thread, and set
 * errno.
 */
#ifndef CORE_WORKSPACE_DIR_RENAME_H
#define CORE_WORKSPACE_DIR_RENAME_H

#include "core/util/text.h"

/* For a directory that a lower layer has: whether that one shows. */
bool dir_rename_is_needed(int upper, const char *directory);
int dir_rename_list(int view, const char *directory, struct strlist *directories,
		    struct strlist *files);
/* Its files get their new names before they lose the old, so that no failure or crash loses one. */
int dir_rename_run(int view, const struct strlist *directories, const struct strlist *files,
		   const char *to);
/*
 * Moves the directory to the upper layer under its own name, where the overlay can exchange it. On
 * the way it has another name, which review shows, so that a failure or a crash loses no file.
 */
int dir_rename_copy_up(int view, const struct strlist *directories, const struct strlist *files);

#endif
