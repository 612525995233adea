/* Paths as bytes. Nothing here touches the file system. The caller frees each `char *`. */
#ifndef CORE_UTIL_PATH_H
#define CORE_UTIL_PATH_H

#include "core/util/memory.h"

NEVER_NULL char *path_join(const char *dir, const char *name); /* An empty dir gives name. */
NEVER_NULL const char *path_base(const char *path);
NEVER_NULL char *path_parent(const char *path); /* "" for a bare name, "/" below the root. */
/* Removes ".", ".." and repeated slashes from an absolute path. */
NEVER_NULL char *path_normalise(const char *path);
bool path_is_plain(const char *path); /* Relative, with no name that is empty, "." or "..". */
/* What follows dir in path: "" if they are equal, NULL if path is elsewhere. "" holds all. */
const char *path_beneath(const char *path, const char *dir);
/* The way from `dir` to `path`, such as "../lib". Both are absolute and normalised. */
NEVER_NULL char *path_relative(const char *path, const char *dir);
bool path_has_component(const char *path, const char *name); /* Ignores ASCII case. */
/* A path that names an open descriptor, valid until the end of the enclosing block. */
const char *path_of_fd(char out[32], int fd);
#define FD_PATH(fd) path_of_fd((char[32]){ 0 }, fd)

#endif
