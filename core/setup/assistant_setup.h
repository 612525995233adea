/* Adapts a run to the assistant's own settings, such as its model provider and its hook scripts. */
#ifndef CORE_SETUP_ASSISTANT_SETUP_H
#define CORE_SETUP_ASSISTANT_SETUP_H

#include "core/setup/layout.h"

#define ASSISTANT_LAYER "assistant's settings"

/*
 * Adds a layer to the policy and mounts to the layout. It also fills in the layout's config, with
 * the settings as the jail will get them and adds to its record. `cwd` may be NULL. The
 * layout borrows all of the arguments.
 */
int assistant_setup(struct layout *, struct policy *, const char *cwd, const struct strlist *argv,
		    struct error *);

#endif
