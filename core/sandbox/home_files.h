/*
 * Reads and writes files in the jail's home directory from outside the jail. `root` is the jail's
 * root directory, and paths are absolute within it. No symlink is followed.
 */
#ifndef CORE_SANDBOX_HOME_FILES_H
#define CORE_SANDBOX_HOME_FILES_H

#include <sys/types.h>

#include "core/util/buffer.h"
#include "core/util/error.h"

int home_read(int root, const char *path, struct buffer *, size_t limit); /* Sets errno. */
/* Makes the missing directories. It does nothing where home_is_granted() is true. */
int home_write(int root, const char *path, const struct buffer *, mode_t, struct error *);
/* Whether the path is on a read-only mount, by which mounts.read shows the host's own files. */
bool home_is_granted(int root, const char *path);

#endif
