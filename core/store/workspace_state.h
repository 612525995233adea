/*
 * The directory for what outlasts a workspace's sessions: saved rules, receipts, kept files and
 * caches. It is named after the workspace's path, and records which directory had that path.
 */
#ifndef CORE_STORE_WORKSPACE_STATE_H
#define CORE_STORE_WORKSPACE_STATE_H

#include "core/store/identity.h"

/* Zero is none. */
struct workspace_state {
	char *path;	 /* Of the state's directory. */
	char *workspace; /* As it is recorded, or else as it was asked for. */
	struct identity identity;
};

/* Reads the state at the workspace's path. Returns false if there is none. Always free it. */
bool workspace_state_read(struct workspace_state *, const char *workspace);
/* Finds the state that the directory with this path and identity left behind elsewhere. */
bool workspace_state_find_moved(struct workspace_state *, const char *workspace,
				const struct identity *);
int workspace_state_record(const char *workspace, const struct identity *, struct error *);
/*
 * Moves a state to the workspace's path, and merges it into any that the same directory has there.
 * Adds a sentence for each kept file that both have. It may be repeated after an interruption.
 */
int workspace_state_move(const struct workspace_state *, const char *workspace,
			 struct strlist *notes, struct error *);
/* Frees the state's path for another directory. workspace_state_find_moved still finds it. */
int workspace_state_set_aside(const struct workspace_state *, struct error *);
void workspace_state_free(struct workspace_state *);

#define scoped_workspace_state scoped(workspace_state_free) struct workspace_state

#endif
