/* The little that all users of libgit2 share. */
#ifndef CORE_GIT_LIBGIT2_INIT_H
#define CORE_GIT_LIBGIT2_INIT_H

#include <stdbool.h>

#include "core/base/error.h"
#include "core/git/libgit2.h"

void libgit2_start(void); /* Any thread may call it, any number of times. */
void libgit2_describe_error(struct error *, const char *what);
#define error_libgit2(err, what) (libgit2_describe_error(err, what), error_failed())
/* Opens the repository whose top is this very folder, or returns NULL. Accepts NULL. */
git_repository *git_open_workspace(const char *workspace);

char *git_head_commit(const char *workspace); /* Its id, to free, or NULL. */
bool git_has_commit(const char *workspace, const char *id);

#endif
