/* The paths whose base is no longer the snapshot's file, because of an export or a sync. */
#ifndef CORE_WORKSPACE_BASES_H
#define CORE_WORKSPACE_BASES_H

#include "core/util/json.h"
#include "core/util/table.h"
#include "core/workspace/file_state.h"

#define BASES_LOG "bases.jsonl"
#define USER_EDITS_MAX 32

/* Where the content of a base is. */
enum base_source {
	BASE_IN_BLOBS,
	BASE_IN_SNAPSHOT,
	BASE_IN_WORKSPACE, /* It was not kept, so it is known only until the host's file changes. */
};

struct base {
	struct file_state state; /* Its times are those of the host's file, or 0. */
	enum base_source source;
	bool host_changed;     /* The jail's file lacks an edit that the user made. */
	bool exported, synced; /* What made it the base. */
	int64_t written;       /* The ctime of the jail's file, if a sync wrote just this. */
};

struct base_move {
	struct base before, after;
};

struct base_history {
	struct base now;
	size_t record_count;
	bool was_exported, was_synced;
	/*
	 * What syncs have brought in, oldest first. Past the limit, the first stands for several. A
	 * side that is the snapshot's has only its source.
	 */
	struct base_move *user_edits;
	size_t user_edit_count;
	char *renamed_from; /* Set by a sync or an export that moved the file here, or NULL. */
};

struct bases {
	int session_dir;
	off_t offset;
	struct table paths; /* Of struct base_history. */
};

/* Reads what was added since the last call. Start with all but session_dir zero. */
int bases_read(struct bases *, struct error *);
/*
 * A sync writes the jail's files before their bases, and holds this lock from the one to the other.
 * Close the descriptor to release it.
 */
int bases_lock(int session_dir, struct error *);
/* Waits for such a sync, and reads. Returns 1 if there is anything new, or 0. */
int bases_catch_up(struct bases *, struct error *);
const struct base_history *bases_get(const struct bases *, const char *path); /* Or NULL. */
void bases_free(struct bases *);

/* A record that replaces a path's base, for bases_advance. The path may be NULL. */
json_t *base_to_json(const char *path, const struct base *);
struct base base_from_json(const json_t *);
int bases_advance(int session_dir, const json_t *records, struct error *);

#endif
