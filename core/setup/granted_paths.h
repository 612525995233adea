/* Plans the paths that the user has granted, and reports the symlinks that need such a grant. */
#ifndef CORE_SETUP_GRANTED_PATHS_H
#define CORE_SETUP_GRANTED_PATHS_H

#include "core/setup/layout.h"
#include "core/store/session.h"
#include "core/workspace/manifest.h"

/* Adds a session's grants to a finished layout. One that is no longer possible is left out. */
int granted_paths_plan(struct layout *, const struct session *, struct error *);
/* Reports the workspace's symlinks, apart from ignored ones, whose target the jail lacks. */
void granted_paths_check_links(struct layout *, const struct manifest *);
void granted_paths_survey_links(struct layout *); /* The same without a snapshot. */

#endif
