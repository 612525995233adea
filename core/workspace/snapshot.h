/*
 * An immutable copy of a workspace in the state directory. It provides the lower layers of a jail
 * and the base of its changes. It has one full layer, and may have a delta layer on top of that.
 */
#ifndef CORE_WORKSPACE_SNAPSHOT_H
#define CORE_WORKSPACE_SNAPSHOT_H

#include "core/workspace/manifest.h"

#define SNAPSHOTS "snapshots" /* In the state directory. */
#define SNAPSHOT_TREE "tree"
#define SNAPSHOT_MANIFEST "manifest"
#define SNAPSHOT_DESCRIPTION "snapshot.json"
#define SNAPSHOT_TRASH "trash-" /* Starts the name of a snapshot that is being deleted. */

/* A zeroed struct is an empty snapshot. */
struct snapshot {
	char *id;   /* Its path in SNAPSHOTS: a directory for the workspace, and a name. */
	char *full; /* For a delta, the id of the full snapshot. Otherwise NULL. */
	struct manifest manifest;
	struct strlist layers; /* Absolute paths, uppermost first. */
	int trees[2];
};

int snapshot_open(struct snapshot *, const char *id, struct error *); /* Always close it. */
void snapshot_close(struct snapshot *);

const struct manifest_entry *snapshot_find(const struct snapshot *,
					   const char *path); /* Or NULL. */
/* Returns the descriptor of the layer that has the entry. */
int snapshot_tree(const struct snapshot *, const struct manifest_entry *);
/*
 * Opens the content of a file or a symlink, and fails if it is not as it was stored. The code is
 * ESTALE for a hard link that was changed on the host. No mode is ever changed.
 */
int snapshot_open_file(const struct snapshot *, const char *path, struct error *);
/* Checks that every file exists and has its size, which may not be so after a power cut. */
bool snapshot_is_intact(const struct snapshot *);

#define scoped_snapshot scoped(snapshot_close) struct snapshot

#endif
