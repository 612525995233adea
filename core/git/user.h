/*
 * Runs git as the user would: unconfined, with their environment, filters, identity and signing.
 * Only the client may do this, and only on a repository of the host.
 */
#ifndef CORE_GIT_USER_H
#define CORE_GIT_USER_H

#include "core/git/repo.h"

/* For the functions of repo.h. Git looks for the repository from `directory` upwards. */
struct repo repo_of_user(const char *directory, bool runs_hooks);
/*
 * Runs git on this process's terminal, and returns its exit code. Ctrl-C and a hangup end only git,
 * so that the caller can say what happened. Git ends if the caller is killed.
 */
int repo_call(const struct repo *, const char *const *argv, struct error *);
/* Returns the absolute path of a file in the git directory, such as "index", to free, or NULL. */
char *repo_git_path(const struct repo *, const char *name, struct error *);

#endif
