/* Confines a forked child process before it executes git. */
#ifndef CORE_GIT_CONFINE_H
#define CORE_GIT_CONFINE_H

#include <stdbool.h>

#include "core/util/error.h"

/*
 * Enters `directory`, inside the jail's `root` unless that is -1. From then on the process has no
 * capabilities and no sockets, and can run a program only with execveat, which git never calls.
 */
int confine_git(int root, bool is_writable, const char *directory, const char *exec_path,
		struct error *);

#endif
