/*
 * Mounts the scripts and programs that the assistant's settings name, read-only and one file at a
 * time. A script that has a secret is added to `copies`, so that the jail gets a redacted copy
 * instead. One that cannot come along is recorded as left out.
 */
#ifndef CORE_SETUP_ASSISTANT_SCRIPTS_H
#define CORE_SETUP_ASSISTANT_SCRIPTS_H

#include "core/setup/assistant_config.h"

/* Fill in the first three fields, and free `seen` afterwards. */
struct script_finder {
	struct config *config;
	struct mount_plan *plan;
	struct strlist *copies;
	struct table seen;
	int depth;		       /* The nesting of command lines, as with sh -c. */
	const struct setting *setting; /* The setting that is being read. */
	const char *server;	       /* How the record names it, if it is an MCP server. */
	const char *cwd;	       /* Where its command runs. */
};

bool scripts_is_script(const char *path);   /* Or a program, by its name or its first bytes. */
void scripts_grant(struct script_finder *); /* Those under `assistant.scripts`. */
/*
 * The same for an MCP server's command, whose program also gets the project that it is part of.
 * `directory` is where it runs, or NULL.
 */
void scripts_grant_server(struct script_finder *, const struct setting *, const char *server,
			  const struct strlist *words, const char *directory);

#endif
