/* Grants the directory of one of the user's own programs, such as an MCP server, without its
 * secrets. */
#ifndef CORE_SETUP_PROJECT_GRANT_H
#define CORE_SETUP_PROJECT_GRANT_H

#include "core/setup/assistant_config.h"

/* The nearest directory at or above the path that has one of `assistant.project_files`, or NULL. */
char *project_find(const struct config *, const char *path);
/* Mounts it as scratch, or records it as left out. `from` is the file that asked for it. */
void project_grant(struct config *, struct mount_plan *, const char *directory, const char *from);

#endif
