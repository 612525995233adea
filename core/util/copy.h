/* Copies files. The caller owns each copy, whoever owned the original. Failures set errno. */
#ifndef CORE_UTIL_COPY_H
#define CORE_UTIL_COPY_H

#include <sys/stat.h>

int copy_reflink(int from, int to);
int copy_bytes(int from, int to); /* `to` must be empty. It uses a reflink if it can. */

/* Copies a file or a symlink to a new name, with its mode and times. Other types are skipped. */
int copy_entry(int from_dir, const char *from, int to_dir, const char *to);
/* Sets a directory's mode and times from `struct stat`, but keeps it accessible to its owner. */
int copy_directory_status(int dir, const char *path, const struct stat *);

#endif
