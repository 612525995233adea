/* Gives the jail the variables that a repository's settings, such as its .npmrc, take tokens from.
 */
#ifndef CORE_SETUP_REGISTRY_PROJECT_H
#define CORE_SETUP_REGISTRY_PROJECT_H

#include "core/setup/registry_edit.h"

/* Reads the current client's files, from `cwd` up to the workspace. `cwd` may be NULL. */
void registry_project_visit(struct registry_finder *, const char *cwd);

#endif
