/*
 * A file's base is the content that the jail's changes are compared with. It starts as the
 * snapshot's file. This log records the bases that an export or a sync has updated since.
 */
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
	/* No copy was kept, so the content is lost when the host's file changes. */
	BASE_IN_WORKSPACE,
};

struct base {
	struct file_state state; /* Its times are those of the host's file, or 0. */
	enum base_source source;
	bool host_changed;     /* The jail's file lacks an edit that the user made. */
	bool exported, synced; /* Which operation set this base. */
	int64_t written; /* The ctime of the jail's file, if a sync wrote exactly this content. */
};

struct base_move {
	struct base before, after;
};

struct base_history {
	struct base now;
	size_t record_count;
	bool was_exported, was_synced;
	/*
	 * The user's edits that syncs brought in, oldest first. Past the limit, the oldest are
	 * combined. A base that is in the snapshot has only its `source` set.
	 */
	struct base_move *user_edits;
	size_t user_edit_count;
	char *renamed_from; /* The old path, if a sync or an export renamed the file. */
};

struct bases {
	int session_dir;
	off_t offset;
	struct table paths; /* Maps a path to its struct base_history. */
};

/* Reads the records added since the last call. Start with everything but session_dir zeroed. */
int bases_read(struct bases *, struct error *);
/*
 * A sync writes the jail's files first and their bases afterwards, and holds this lock for both.
 * Close the descriptor to release it.
 */
int bases_lock(int session_dir, struct error *);
/* Waits for that lock and reads. Returns 1 if there are new records, or 0. */
int bases_catch_up(struct bases *, struct error *);
const struct base_history *bases_get(const struct bases *, const char *path); /* Or NULL. */
void bases_free(struct bases *);

/* Makes a record for bases_advance, which appends an array of them. The path may be NULL. */
json_t *base_to_json(const char *path, const struct base *);
struct base base_from_json(const json_t *);
int bases_advance(int session_dir, const json_t *records, struct error *);

#endif
