/*
 * An immutable copy of a workspace, in the state directory: the lower layers of a jail, and the
 * base of its changes. It is one full layer, and perhaps a delta with what differs from that.
 */
#ifndef CORE_WORKSPACE_SNAPSHOT_H
#define CORE_WORKSPACE_SNAPSHOT_H

#include "core/workspace/manifest.h"

#define SNAPSHOTS "snapshots" /* In the state directory. */
#define SNAPSHOT_TREE "tree"
#define SNAPSHOT_MANIFEST "manifest"
#define SNAPSHOT_DESCRIPTION "snapshot.json"
#define SNAPSHOT_TRASH "trash-" /* Starts the name of a snapshot that is being deleted. */

/* Zero is an empty snapshot. */
struct snapshot {
	char *id;   /* Its path in SNAPSHOTS: a directory for the workspace, and a name. */
	char *full; /* The id of the layer beneath it, or NULL. */
	struct manifest manifest;
	struct strlist layers; /* Absolute paths, uppermost first. */
	int trees[2];
};

int snapshot_open(struct snapshot *, const char *id, struct error *); /* Always close it. */
void snapshot_close(struct snapshot *);

const struct manifest_entry *snapshot_find(const struct snapshot *,
					   const char *path); /* Or NULL. */
int snapshot_tree(const struct snapshot *,
		  const struct manifest_entry *); /* The layer that has it. */
/*
 * Opens the content of a file or a symlink, and fails if it is not as it was stored. The code is
 * ESTALE for a hard link that was changed on the host. No mode is ever changed.
 */
int snapshot_open_file(const struct snapshot *, const char *path, struct error *);
/* Whether a power cut has left every file whole. */
bool snapshot_is_intact(const struct snapshot *);

#define scoped_snapshot scoped(snapshot_close) struct snapshot

#endif
