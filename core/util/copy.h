/* Copies of files that belong to the caller, whoever owned the originals. Failures set errno. */
#ifndef CORE_UTIL_COPY_H
#define CORE_UTIL_COPY_H

#include <sys/stat.h>

int copy_reflink(int from, int to);
int copy_bytes(int from, int to); /* Into an empty file, as a reflink where there are such. */

/* Copies a file or a link to a new name, with its mode and times. Passes over anything else. */
int copy_entry(int from_dir, const char *from, int to_dir, const char *to);
/* Gives the directory at path the mode and times of another, but leaves it open to its owner. */
int copy_directory_status(int dir, const char *path, const struct stat *);

#endif
