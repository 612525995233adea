/* Replaces the tokens in the settings of package managers with placeholders. */
#ifndef CORE_SETUP_REGISTRY_SETUP_H
#define CORE_SETUP_REGISTRY_SETUP_H

#include "core/setup/layout.h"

/*
 * Reads the files and variables under registries.clients, and leaves the edited files in the
 * layout. It adds a layer to the policy if the user has a registry. `cwd` may be NULL.
 */
int registry_setup(struct layout *, struct policy *, const char *cwd, struct error *);

#endif
