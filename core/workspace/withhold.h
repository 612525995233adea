/* Keeps hidden files that were never committed out of the jail's copy of a repository. */
#ifndef CORE_WORKSPACE_WITHHOLD_H
#define CORE_WORKSPACE_WITHHOLD_H

#include "core/workspace/host_scan.h"
#include "core/workspace/sync_state.h"

/*
 * Edits the scan's manifest. Loose blobs are left out. Packfiles that have such a blob, and the
 * files that name a stash which needs one, are replaced by copies in the state directory.
 * Repositories in `followed`, which may be NULL, are skipped: a sync gives them only the objects
 * that their refs and index reach.
 */
int withhold_hidden_blobs(struct host_scan *, const struct sync_state *followed, struct error *);

#endif
