/*
 * What a rootless overlay refuses, done in steps that it allows. All go through `view`, the mounted
 * workspace, are safe on any thread, and set errno.
 */
#ifndef CORE_WORKSPACE_DIR_RENAME_H
#define CORE_WORKSPACE_DIR_RENAME_H

#include "core/workspace/overlay.h"

/* Whether a folder has a part in the lower layers, so that renaming it would fail with EXDEV. */
bool relocate_is_needed(const struct overlay *, const char *folder);
int relocate_list(int view, const char *folder, struct strlist *folders, struct strlist *files);
/*
 * Renames the listed folder. Its files get their new names before they lose the old, so that no
 * failure or crash loses one.
 */
int relocate_folder(int view, const struct strlist *folders, const struct strlist *files,
		    const char *to);

/* A file of another owner or group cannot be copied up. This puts a copy in its place. */
bool relocate_is_foreign(int view, const char *path);
int relocate_adopt(int view, const char *path);

#endif
