/*
 * Gives a command files that nothing in the jail can change. They are sealed memfds. A program may
 * close its descriptors, so its parent holds them, and the program opens them through /proc.
 */
#ifndef CORE_SANDBOX_PRIVATE_FILES_H
#define CORE_SANDBOX_PRIVATE_FILES_H

#include "core/util/error.h"
#include "core/util/text.h"

/* An argument that equals this is replaced with the path of the next file. */
#define PRIVATE_FILE "(private file)"

/*
 * Call this just before the exec. If there are files, it returns in a child process, and the caller
 * exits with that child's status.
 */
int private_files_provide(const struct strlist *contents, struct strlist *argv, struct error *);

#endif
