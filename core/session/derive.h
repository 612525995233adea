/*
 * Gives a new session the files of another: its snapshot and its rules, its ignored files and
 * installed packages, its HOME, and its base. The other session may be running, and is only read.
 * The caller then writes the source files that are to differ from the base.
 */
#ifndef CORE_SESSION_DERIVE_H
#define CORE_SESSION_DERIVE_H

#include "core/session/outputs.h"
#include "core/workspace/frozen.h"
#include "core/workspace/sync_state.h"

struct derivation {
	const struct overlay *origin;
	const struct session *target;
	struct frozen files, home; /* The target needs these for as long as it is used. */
	struct jail_fs jail_fs;	   /* The target's, which is mounted by the first write. */
	struct table written;	   /* The paths that were given content, and their parents. */
	struct table installed;	   /* The origin's new virtual environments and node_modules. */
	/* Each part has a derivation of its own, without a HOME. They share the whole's mounts. */
	struct derivation *whole, *parts;
	size_t part_count;
	struct outputs *outputs; /* The caller allocates this. The parts share it. */
};

/*
 * The target has the origin's parts, and the origin is a review's overlay. The caller holds the
 * target's SESSION_RUNNING, and took the sync locks before it opened the origin. Those are released
 * here, before the slow part. Always free the derivation.
 */
int derive_begin(struct derivation *, const struct overlay *origin, const struct session *target,
		 struct sync_lock *, struct error *);
/* Whether the path is in a directory of packages that was copied although no rule ignores it. */
bool derive_is_installed(const struct derivation *, const char *path);
/* Replaces a path with the content of `fd`, or removes it if the state has no content. */
int derive_put(struct derivation *, const char *path, const struct file_state *, int fd,
	       struct error *);
int derive_hash(struct derivation *, const char *path, struct file_state *, struct error *);
/*
 * Moves git to the user's commit and index as of the last sync. Then it makes each source file that
 * the origin has touched newer than the origin's build outputs, and unmounts the target.
 */
int derive_finish(struct derivation *, struct error *);
void derive_free(struct derivation *);

/* Copies a file or a directory of the session's directory, if it exists. */
int derive_copy_record(const struct session *from, const struct session *to, const char *name,
		       struct error *);
/* Copies the records of what is hidden, ignored, followed, secret, answered and granted. */
int derive_copy_rules(const struct session *from, const struct session *to, struct error *);
/* Adds the decoys and kept files, of which each run gets its own. The paths are relative to HOME.
 */
int derive_list_run_files(struct table *, const struct policy *, const char *workspace,
			  struct error *);

#define DERIVATION_INIT                                                                            \
	{                                                                                          \
		.files = FROZEN_INIT, .home = FROZEN_INIT, .jail_fs = JAIL_FS_INIT                 \
	}

#endif
