/* Tells whether the host's repository has left one of a session's directories behind. */
#ifndef CORE_WORKSPACE_SYNC_BEHIND_H
#define CORE_WORKSPACE_SYNC_BEHIND_H

#include "core/workspace/sync_state.h"

/* Returns 1 if the host has switched to another line of work, 0 if not, or -1. */
int sync_has_switched(const struct repo *, const struct repo_state *last,
		      const struct repo_state *now, struct error *);
char *sync_describe_switch(const struct session *, const struct repo_state *last,
			   const struct repo_state *now);
char *sync_directory_why_behind(const struct session *); /* To free, or NULL. */

#endif
