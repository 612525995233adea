/* Where fumehood keeps and finds things. Each function returns a path to free, or NULL. */
#ifndef CORE_STORE_DIRECTORIES_H
#define CORE_STORE_DIRECTORIES_H

#include "core/util/error.h"

#define PLACE_WORKSPACES "workspaces" /* In the state directory. */

char *place_home(struct error *);     /* With links resolved. */
char *place_state(struct error *);    /* Made if it is missing, with mode 0700. */
char *place_settings(struct error *); /* May not exist. */
/* What is shipped under `name`, such as "profiles": beside build/, or in share/fumehood. */
char *place_shipped(const char *name, struct error *);
/* The folder `given`, or for NULL the repository around the current folder, or that folder. */
char *place_workspace(const char *given, struct error *);
/* The folder in our state for what outlasts a workspace's sessions. Made if it is missing. */
char *place_workspace_state(const char *workspace, struct error *);
char *place_workspace_state_path(const char *workspace, struct error *); /* May not exist. */

int place_open_workspace_state(const char *workspace, struct error *);

#endif
