/* Plans the jail's mounts from a policy and a workspace. */
#ifndef CORE_SETUP_LAYOUT_H
#define CORE_SETUP_LAYOUT_H

#include "core/sandbox/plan.h"
#include "core/setup/assistant_config.h"
#include "core/setup/settings_file.h"
#include "core/store/session.h"

/* A package manager's settings, with placeholders for its tokens. It has yet to be scrubbed. */
struct edited_settings {
	char *path;	    /* In the jail. */
	const char *client; /* Its name under registries.clients. */
	struct settings_file file;
	bool is_system; /* It is for all users, as those in /etc are. */
};

struct layout {
	const struct session *resumed; /* Set it for layout_plan, so that its parts are kept. */
	struct mount_plan plan;
	struct carried carried;
	struct config config;  /* The assistant's own settings. */
	struct strlist copies; /* Imports, and scripts that have a secret. */
	struct table sources;  /* The host's file for each of those copies that is an import. */
	struct strlist chosen; /* The real paths that a profile other than `default` mounts. */
	struct edited_settings *settings;
	size_t settings_count;
};

/* Changes nothing on disk, except to make the mounts.keep directories. Always free the layout. */
int layout_plan(struct layout *, const struct policy *, const char *workspace, const char *command,
		struct error *);
struct settings_file *layout_find_settings(const struct layout *, const char *path); /* Or NULL. */
void layout_free(struct layout *);
#define scoped_layout scoped(layout_free) struct layout

#endif
