/*
 * Emulates the rename of a directory that is in an overlay's lower layers, which an unprivileged
 * overlay refuses with EXDEV. The functions work through `view`, the mounted overlay. They are safe
 * on any thread, and set errno.
 */
#ifndef CORE_WORKSPACE_DIR_RENAME_H
#define CORE_WORKSPACE_DIR_RENAME_H

#include "core/util/text.h"

/* For a directory in a lower layer, returns whether no opaque upper directory covers it. */
bool dir_rename_is_needed(int upper, const char *directory);
int dir_rename_list(int view, const char *directory, struct strlist *directories,
		    struct strlist *files);
/* Files are linked to their new names before the old are removed, so a crash cannot lose one. */
int dir_rename_run(int view, const struct strlist *directories, const struct strlist *files,
		   const char *to);
/*
 * Copies the directory up under its own name, so that the overlay allows RENAME_EXCHANGE. Its
 * temporary name is one that review shows, so that a failure or a crash loses no file.
 */
int dir_rename_copy_up(int view, const struct strlist *directories, const struct strlist *files);

#endif
