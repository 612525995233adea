/* Grants the directories of the user's own libraries, under `env.paths` and `mounts.path_files`. */
#ifndef CORE_SETUP_SEARCH_PATHS_H
#define CORE_SETUP_SEARCH_PATHS_H

#include "core/setup/layout.h"

void search_paths_grant(struct layout *); /* Its config must be loaded. */

#endif
