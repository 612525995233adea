/*
 * A session's workspace: the host's folder, the upper layer over it, and what ties them together.
 */
#ifndef CORE_WORKSPACE_OVERLAY_H
#define CORE_WORKSPACE_OVERLAY_H

#include "core/workspace/bases.h"
#include "core/workspace/hidden.h"
#include "core/workspace/ignore.h"

struct overlay {
	const struct session *session;
	int workspace, upper;
	struct bases bases;
	struct ignore ignore;
	struct table hidden;
};

/* A base on its way into the record, in three steps so that the copy can be made elsewhere. */
struct sighting {
	char *path;
	int from;
	bool wants_content;
	struct base base;
};

int overlay_open(struct overlay *, const struct session *, struct error *); /* Always close it. */
void overlay_close(struct overlay *);

/*
 * Looks at a path that the jail is about to change, through its own `view` of the workspace.
 * Returns 1 if a base has to be recorded, and then the caller frees sighting->path.
 */
int overlay_sight(struct overlay *, struct sighting *, int view, const char *path, struct error *);
/* The same in fewer steps, for a path at which the jail has just seen nothing. */
int overlay_sight_new(struct overlay *, struct sighting *, int view, const char *path,
		      struct error *);
int sighting_copy(struct sighting *, int session_dir, struct error *); /* Safe on any thread. */
int overlay_record(struct overlay *, const struct sighting *, struct error *);
/* Keeps files that were exported and then deleted inside from showing through at the next mount. */
int overlay_mend(struct overlay *, struct error *);

#endif
