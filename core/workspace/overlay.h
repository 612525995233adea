/* Reads the jail's files and their bases directly from the overlay's layers, without a mount. */
#ifndef CORE_WORKSPACE_OVERLAY_H
#define CORE_WORKSPACE_OVERLAY_H

#include "core/store/parts.h"
#include "core/workspace/bases.h"
#include "core/workspace/ignore.h"
#include "core/workspace/setup_record.h"
#include "core/workspace/snapshot.h"
#include "core/workspace/text_file.h"

#define BESIDE_PREFIX "../" /* The prefix of paths that the jail created next to the workspace. */

struct overlay {
	const struct session *session;
	int workspace, upper; /* The host's workspace, and the overlay's upper layer. */
	bool is_beside; /* Both are the workspace's parent instead, and there is no snapshot. */
	struct setup_record setup;
	struct snapshot snapshot;
	struct bases bases;
	struct ignore ignore;
	struct table hidden;
	/* Borrowed, and set only in a review. With them, a path may also be a part's: ../lib/a.c.
	 */
	const struct overlay *parts[PARTS_MAX];
};

int overlay_open(struct overlay *, const struct session *, struct error *); /* Always close it. */
/* Opens what the jail created as `name` next to the workspace. Paths then start with that name. */
int overlay_open_beside(struct overlay *, const struct session *, const char *name, struct error *);
int overlay_reload(struct overlay *, struct error *); /* After an export or a sync. */
void overlay_close(struct overlay *);

/* Returns the overlay that has this path, and makes the path relative to that. */
const struct overlay *overlay_holding(const struct overlay *, const char **path);
/* Returns the directory whose blobs have a content of this path: its part's, or the session's. */
int overlay_blob_store(const struct overlay *, const char *path, const struct digest *);

const struct base_history *overlay_history(const struct overlay *, const char *path); /* Or NULL. */
/* Like part_locate, in an array that has the overlay of each of a session's directories. */
struct overlay *overlay_locate(struct overlay *all, const char *path, const char **inner);

struct base overlay_base(const struct overlay *, const char *path);
struct base overlay_snapshot_base(const struct overlay *, const char *path);
/* Opens a base's content. The code is ESTALE if that is no longer known. */
int overlay_open_base(const struct overlay *, const char *path, const struct base *,
		      struct error *);
/* Returns 1 for text, or 0 if the base is binary or lost. An absent base is an empty text. */
int overlay_read_base(struct text *, const struct overlay *, const char *path, const struct base *,
		      struct error *);
int overlay_hash_base(const struct overlay *, const char *path, struct base *, struct error *);

/* Stats the jail's file. Returns 1 if it comes from the snapshot, or 0 if not. */
int overlay_stat(const struct overlay *, const char *path, struct file_state *, struct error *);
/* Whether a cached set-up wrote or hid this ignored path, which the upper layer does not show. */
bool overlay_is_from_setup(const struct overlay *, const char *path);
/* Returns 1 if the jail's file differs from a base. Fills in the digests that it needs. */
int overlay_differs(const struct overlay *, const char *path, struct base *,
		    struct file_state *jail, struct error *);

/* Returns 1 to enter a directory, 0 to go on, or -1 to stop. */
typedef int overlay_visit_fn(void *context, const char *path, const struct file_state *jail,
			     struct error *);

/* Visits each path at or beneath `top` that may differ from its base, deleted ones included. */
int overlay_walk(const struct overlay *, const char *top, overlay_visit_fn *, void *context,
		 struct error *);

#define scoped_overlay scoped(overlay_close) struct overlay
#define OVERLAY_INIT                                                                               \
	{                                                                                          \
		.workspace = -1, .upper = -1                                                       \
	}

#endif
