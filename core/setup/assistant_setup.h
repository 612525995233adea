/* Applies the assistant's own settings to a run: its provider, its scripts, and what cannot work.
 */
#ifndef CORE_SETUP_ASSISTANT_SETUP_H
#define CORE_SETUP_ASSISTANT_SETUP_H

#include "core/setup/layout.h"

#define ASSISTANT_LAYER "assistant's settings"

/*
 * Adds a layer to the policy, and grants and notices to the layout, which gets the settings as the
 * jail is to have them. `cwd` may be NULL. The layout borrows all of the arguments.
 */
int assistant_setup(struct layout *, struct policy *, const char *cwd, const struct strlist *argv,
		    struct error *);

#endif
