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

/* Opens a path of any length beneath `dir`, following no symlink. "" is `dir` itself. */
int file_open_beneath(int dir, const char *path, int flags, mode_t mode);
/*
 * Opens a regular file for reading in the same way. It fails without blocking on a FIFO or a
 * device.
 */
int file_open_regular(int dir, const char *path);
/* Opens the directory that holds path, as O_PATH. */
int file_open_parent(int dir, const char *path);
/* Like lstat, but it follows no symlink in any component. */
int file_stat_beneath(int dir, const char *path, struct stat *);
/* Opens the directory at path as O_PATH, making what is missing and following no link. */
int file_make_dirs(int dir, const char *path, mode_t mode);
int file_make_parent(int dir, const char *path, mode_t);
bool file_exists(int dir, const char *path); /* A dangling symlink exists too. */
/* Whether errno means that the path is missing, or leads through a file or a symlink. */
bool file_is_missing(int code);
/* Returns the target of a symlink, to free, or NULL. */
char *file_read_link(int dir, const char *name);

int file_write_all(int fd, const void *data, size_t length);
/* Appends the rest of fd to out. Fails with EFBIG past limit. */
int file_read_all(int fd, struct buffer *out, size_t limit);
int file_read_from_start(int fd, struct buffer *out, size_t limit);
/* Reads a file that it opens with file_open_regular. */
int file_read_regular(int dir, const char *path, struct buffer *out, size_t limit);
/* Reads a file whose path is trusted, so links are followed. */
int file_read(int dir, const char *path, struct buffer *out, size_t limit);
/* Creates or overwrites a file in place. */
int file_write(int dir, const char *name, const char *text, mode_t mode);
/* Replaces a file atomically, so that a reader or a crash finds the old or the new content. */
int file_replace(int dir, const char *name, const void *data, size_t length, struct error *);
int file_replace_with_mode(int dir, const char *name, const void *data, size_t length, mode_t,
			   struct error *);
/* Appends all of the data, or truncates the file back. The caller must serialise appends. */
int file_append(int fd, const void *data, size_t length);
int file_set_nonblocking(int fd);
/* fsync of the file or directory at path. It succeeds where the file system has no such thing. */
int file_sync(int dir, const char *path);
int file_sync_system(int dir, const char *path); /* syncfs of the file system that holds path. */
/* Returns a memfd with that content, positioned at its start. */
int file_from_bytes(const void *data, size_t length);

/* The sorted names in the directory at path, without "." and "..". */
int file_list(int dir, const char *path, struct strlist *names);
/* Removes name and all beneath it, at any depth and whatever the modes. Follows no link. */
int file_remove_tree(int dir, const char *name, struct error *);

/* The caller owns each copy, whoever owned the original. */
int copy_reflink(int from, int to);
int copy_bytes(int from, int to); /* `to` must be empty. It uses a reflink if it can. */
/* Copies a file or a symlink to a new name, with its mode and times. Other types are skipped. */
int copy_entry(int from_dir, const char *from, int to_dir, const char *to);
/* Sets a directory's mode and times from `struct stat`, but keeps it accessible to its owner. */
int copy_directory_status(int dir, const char *path, const struct stat *);

#endif
