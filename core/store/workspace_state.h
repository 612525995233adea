/*
 * The state that outlasts a workspace's sessions: saved rules, receipts, persistent files and
 * caches. Its directory is named after the workspace's path, and records the workspace's identity.
 */
#ifndef CORE_STORE_WORKSPACE_STATE_H
#define CORE_STORE_WORKSPACE_STATE_H

#include "core/store/identity.h"

struct workspace_state {
	char *path;	 /* Of the state's directory. */
	char *workspace; /* The recorded path, or the requested one if there is no record. */
	struct identity identity;
};

/* Reads the state at the workspace's path. Returns false if there is none. Always free it. */
bool workspace_state_read(struct workspace_state *, const char *workspace);
/* Finds the state that this directory had under an earlier path. */
bool workspace_state_find_moved(struct workspace_state *, const char *workspace,
				const struct identity *);
int workspace_state_record(const char *workspace, const struct identity *, struct error *);
/*
 * Moves a state to the workspace's path, and merges it with any state there. Adds a note for each
 * persistent file that both have. It may be repeated after an interruption.
 */
int workspace_state_move(const struct workspace_state *, const char *workspace,
			 struct strlist *notes, struct error *);
/* Renames the state so that another directory can use the path. It can still be found as moved. */
int workspace_state_set_aside(const struct workspace_state *, struct error *);
void workspace_state_free(struct workspace_state *);

#define scoped_workspace_state scoped(workspace_state_free) struct workspace_state

#endif
