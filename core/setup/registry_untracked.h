/*
 * Merges an untracked project file that files.hide hides, such as .npmrc, into the jail's copy of
 * the user's file of that name.
 */
#ifndef CORE_SETUP_REGISTRY_UNTRACKED_H
#define CORE_SETUP_REGISTRY_UNTRACKED_H

#include "core/setup/registry_edit.h"

/* Call it once the user's other tokens are placed, so that the file can attract none of them. */
void registry_untracked_merge(struct registry_finder *, const struct key_entry *client);
/* Reports such files in subdirectories. `hidden` has the workspace's hidden paths. */
void registry_untracked_report(struct carried *, const struct policy *,
			       const struct strlist *hidden);

#endif
