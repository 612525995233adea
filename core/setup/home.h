/*
 * Furnishes the jail's private home directory with copies of the user's settings, less their
 * secrets.
 */
#ifndef CORE_SETUP_HOME_H
#define CORE_SETUP_HOME_H

#include "core/supervisor/supervisor.h"

/* What cannot be carried in becomes a notice. The command's environment has to be complete. */
int home_populate(struct supervisor *, struct error *);

/* `root` is the jail's, and paths are absolute in it. None follows a link. */
int home_read(int root, const char *path, struct buffer *, size_t limit); /* Sets errno. */
int home_write(int root, const char *path, const struct buffer *, mode_t, struct error *);
bool home_is_granted(int root, const char *path); /* mounts.read shows the host's own there. */

#endif
