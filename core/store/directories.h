/*
 * The directories that fumehood uses. A function that returns a path returns one to free, or NULL.
 */
#ifndef CORE_STORE_DIRECTORIES_H
#define CORE_STORE_DIRECTORIES_H

#include "core/util/error.h"

#define STATE_WORKSPACES "workspaces" /* In the state directory. */

char *directory_home(struct error *);	  /* With symlinks resolved. */
char *directory_state(struct error *);	  /* Made if it is missing, with mode 0700. */
char *directory_settings(struct error *); /* May not exist. */
/* Finds a data directory such as "profiles", next to build/ or in share/fumehood. */
char *directory_shipped(const char *name, struct error *);
/* Resolves `given`. For NULL it returns the enclosing repository, or else the current directory. */
char *directory_workspace(const char *given, struct error *);
/* Returns the state that outlasts a workspace's sessions. The directory is created if needed. */
char *directory_workspace_state(const char *workspace, struct error *);
char *directory_workspace_state_path(const char *workspace, struct error *); /* May not exist. */

int directory_open_workspace_state(const char *workspace, struct error *);
/* Opens a subdirectory of the state directory, or for "" that itself, and creates it if needed. */
int directory_open_state(const char *name, struct error *);
/* Opens a directory and calls flock on it. Returns the descriptor, or -1 with errno set. */
int directory_lock(int parent, const char *path, int operation);

#endif
