/* Where fumehood keeps and finds things. Each function returns a path to free, or NULL. */
#ifndef CORE_STORE_DIRECTORIES_H
#define CORE_STORE_DIRECTORIES_H

#include "core/util/error.h"

#define PLACE_WORKSPACES "workspaces" /* In the state directory. */

char *directory_home(struct error *);	  /* With links resolved. */
char *directory_state(struct error *);	  /* Made if it is missing, with mode 0700. */
char *directory_settings(struct error *); /* May not exist. */
/* What is shipped under `name`, such as "profiles": beside build/, or in share/fumehood. */
char *directory_shipped(const char *name, struct error *);
/* The directory `given`, or for NULL the repository around the current directory, or that
 * directory. */
char *directory_workspace(const char *given, struct error *);
/* The directory in our state for what outlasts a workspace's sessions. Made if it is missing. */
char *directory_workspace_state(const char *workspace, struct error *);
char *directory_workspace_state_path(const char *workspace, struct error *); /* May not exist. */

int directory_open_workspace_state(const char *workspace, struct error *);
/* Opens a subdirectory of the state directory, or for "" that itself, and creates it if needed. */
int directory_open_state(const char *name, struct error *);
/* Opens a directory and calls flock on it. Returns the descriptor, or -1 with errno set. */
int directory_lock(int parent, const char *path, int operation);

#endif
