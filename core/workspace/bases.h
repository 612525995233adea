/* Each changed path's base: what the jail started from, or what was exported last. */
#ifndef CORE_WORKSPACE_BASES_H
#define CORE_WORKSPACE_BASES_H

#include "core/base/table.h"
#include "core/store/session.h"
#include "core/workspace/file_state.h"

#define BASES_LOG "bases.jsonl"

struct base {
	struct file_state state; /* Its content is among the blobs, if it has a digest. */
	bool host_changed; /* The user changed the file in the session, before the jail did. */
	/* The upper layer had the path then, so if it lacks it now, it was deleted. */
	bool exported;
};

struct base_history {
	struct base now;
	struct file_state original; /* From before any export. */
	bool has_original;
};

struct bases {
	int session_dir;
	off_t offset;
	struct json_appender log;
	struct table paths; /* Of struct base_history. */
};

/* Reads what was added since the last call. Start with all but session_dir zero. */
int bases_read(struct bases *, struct error *);
const struct base_history *bases_get(const struct bases *, const char *path); /* Or NULL. */
/* Records what the jail sees, just before it changes the path. */
int bases_add_seen(struct bases *, const char *path, const struct base *, struct error *);
/* A record that replaces a path's base, for bases_advance. */
json_t *base_to_json(const char *path, const struct base *);
int bases_advance(int session_dir, const json_t *records, struct error *);
void bases_free(struct bases *);

#endif
