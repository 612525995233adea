/* The little that all users of libgit2 share. */
#ifndef CORE_GIT_LIBGIT2_INIT_H
#define CORE_GIT_LIBGIT2_INIT_H

#include <git2.h>

#include "core/util/error.h"

void libgit2_start(void); /* Any thread may call it, any number of times. */
void libgit2_describe_error(struct error *, const char *what);
#define error_libgit2(err, what) (libgit2_describe_error(err, what), error_failed())
#endif
