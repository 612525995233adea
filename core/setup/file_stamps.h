/* Notices that a few files in the jail have changed, at the cost of a stat for each. */
#ifndef CORE_SETUP_FILE_STAMPS_H
#define CORE_SETUP_FILE_STAMPS_H

#include "core/util/schema.h"

#define FILE_STAMP_TOO_NEW (-1) /* It could change again without getting another time. */

/* clang-format off */
#define FILE_STAMP_FIELDS(F) \
	F(TEXT, path) \
	F(NUMBER, ctime)
/* clang-format on */
SCHEMA_STRUCT(file_stamp, FILE_STAMP_FIELDS);

/* Opens an absolute path as O_PATH. Symlinks lead where they do for a process with that root. */
int file_stamp_open(int root, const char *path);
/* For such a descriptor, or 0 for -1. Take it before the file is read. */
int64_t file_stamp_of(int fd);

/* Adds the path. If it is missing, this adds the nearest directory above it that exists. */
void file_stamps_add(struct file_stamp_list *, int root, const char *path);
bool file_stamps_changed(const struct file_stamp_list *, int root);
void file_stamps_free(struct file_stamp_list *);

#endif
