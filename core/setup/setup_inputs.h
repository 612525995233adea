/*
 * What the result of a profile's set-up commands depends on in the workspace. inotify shows what
 * they read. A result is valid for any snapshot in which those paths are the same.
 */
#ifndef CORE_SETUP_SETUP_INPUTS_H
#define CORE_SETUP_SETUP_INPUTS_H

#include "core/util/inotify.h"
#include "core/workspace/overlay.h"

/* clang-format off */
#define SETUP_INPUTS_FIELDS(F) \
	F(TEXTS, paths)		/* Files, whole directories, and paths that have to be absent. */ \
	F(TEXTS, listings)	/* Directories of which only the names count. */ \
	F(TEXT, by_status)	/* A digest of the files' times, which spares reading them. */ \
	F(TEXT, by_content) \
	F(TEXT, synced)		/* In a session's copy: see setup_inputs_hash_synced(). */
/* clang-format on */
SCHEMA_STRUCT(setup_inputs, SETUP_INPUTS_FIELDS);

struct input_watch {
	const struct overlay *overlay;
	struct inotify_watcher watcher; /* Its descriptor is -1 if there is no inotify. */
	struct table paths, listings;
};

/* `view` is the jail's workspace. What cannot be watched counts as read. */
void input_watch_open(struct input_watch *, const struct overlay *, int view);
void input_watch_read(struct input_watch *);
void input_watch_add(struct input_watch *, const char *path);
void input_watch_list(const struct input_watch *, struct setup_inputs *out); /* With no digest. */
void input_watch_finish(struct input_watch *, struct setup_inputs *out);

bool setup_inputs_hold(const struct setup_inputs *, const struct overlay *);
/* What syncs have changed among the inputs since the snapshot. It is empty if that is nothing. */
struct digest setup_inputs_hash_synced(const struct setup_inputs *, const struct overlay *);
/* Adds the path and the base of each file with such a name, outside large ignored directories. */
void setup_inputs_hash_named(struct hasher *, const struct overlay *, const struct strlist *globs);

#endif
