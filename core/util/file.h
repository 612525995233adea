/*
 * Files, reached from a directory descriptor. Functions without a `struct error` return -1 and
 * set errno. All descriptors are close-on-exec.
 */
#ifndef CORE_UTIL_FILE_H
#define CORE_UTIL_FILE_H

#include <fcntl.h>
#include <sys/stat.h>

#include "core/util/buffer.h"
#include "core/util/text.h"

/* Opens path, of any length, beneath dir and through no link. "" is dir itself. */
int file_open_beneath(int dir, const char *path, int flags, mode_t mode);
/* The same for reading a regular file; anything else, a FIFO above all, is refused at once. */
int file_open_regular(int dir, const char *path);
/* Opens the directory that holds path, as O_PATH. */
int file_open_parent(int dir, const char *path);
/* lstat, through no link. */
int file_stat_beneath(int dir, const char *path, struct stat *);
/* Opens the directory at path as O_PATH, making what is missing and following no link. */
int file_make_dirs(int dir, const char *path, mode_t mode);
int file_make_parent(int dir, const char *path, mode_t);
/* Whether errno says that a path leads nowhere: missing, or through a file or a link. */
bool file_is_missing(int code);
/* The text of a link, or NULL. The caller frees it. */
char *file_read_link(int dir, const char *name);
char *file_real_path(const char *path); /* As realpath, which takes a call for each name. */

int file_write_all(int fd, const void *data, size_t length);
/* Appends the rest of fd to out. Fails with EFBIG past limit. */
int file_read_all(int fd, struct buffer *out, size_t limit);
/* Reads a file whose path is trusted, so links are followed. */
int file_read(int dir, const char *path, struct buffer *out, size_t limit);
/* Creates or overwrites a file in place. */
int file_write(int dir, const char *name, const char *text, mode_t mode);
/* Replaces name in one step, so that a reader or a crash finds the old or the new content. */
int file_replace(int dir, const char *name, const void *data, size_t length, struct error *);
int file_replace_with_mode(int dir, const char *name, const void *data, size_t length, mode_t,
			   struct error *);
/* Appends in one piece, or cuts the file back to where it was. Appenders must take turns. */
int file_append(int fd, const void *data, size_t length);
int file_set_nonblocking(int fd);
/* fsync of the file or directory at path. It succeeds where the file system has no such thing. */
int file_sync(int dir, const char *path);
int file_sync_system(int dir, const char *path); /* syncfs of the file system that holds path. */
int file_from_bytes(const void *data, size_t length); /* In memory, and at its start. */

/* The sorted names in the directory at path, without "." and "..". */
int file_list(int dir, const char *path, struct strlist *names);
/* Removes name and all beneath it, at any depth and whatever the modes. Follows no link. */
int file_remove_tree(int dir, const char *name, struct error *);

#endif
