/* From a policy and a workspace to what the jail is made of. */
#ifndef CORE_SETUP_LAYOUT_H
#define CORE_SETUP_LAYOUT_H

#include "core/policy/assistant_config.h"
#include "core/sandbox/plan.h"

struct layout {
	char *state, *settings;

	struct mount_plan plan;
	struct config config;  /* The assistant's own settings. */
	struct strlist copies; /* Its scripts that have secrets, and so are not granted. */
};

/* Makes the directories that are kept, and nothing else. Always free the layout. */
int layout_plan(struct layout *, const struct policy *, const char *workspace, const char *command,
		struct error *);
void layout_free(struct layout *);
#define scoped_layout scoped(layout_free) struct layout

#endif
