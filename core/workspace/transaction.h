/* Replaces a set of paths beneath a directory, and can be rolled back at any point. */
#ifndef CORE_WORKSPACE_TRANSACTION_H
#define CORE_WORKSPACE_TRANSACTION_H

#include "core/util/table.h"
#include "core/workspace/file_state.h"
#include "core/workspace/metadata.h"

/* The contents before and after are both stored as blobs. */
struct step {
	char *path;
	struct file_state before, after;
	/* All three are owned, and may be NULL. See transaction_keep_metadata. */
	char *moved_from; /* For a rename, the old path. */
	struct metadata *old_metadata, *new_metadata;
};

struct transaction {
	int root, session_dir; /* Borrowed. */
	int upper;   /* Borrowed, or -1. With the root's upper layer, files in use are refused. */
	char id[13]; /* Names the staging directory. */
	struct table by_path;
	struct step **steps; /* Sorted, once it is prepared. */
	size_t count;
	struct strlist *notices; /* Borrowed, or NULL. Gets messages about metadata that is lost. */
};

void transaction_init(struct transaction *, int root, int session_dir);
struct step *transaction_add(struct transaction *, const char *path,
			     const struct file_state *before, const struct file_state *after);
/*
 * Adds steps that create and remove directories, and fails if something is in the way. A directory
 * that becomes empty is removed, unless `keeper` has one at that path or is -1.
 */
int transaction_prepare(struct transaction *, int keeper, struct error *);
/*
 * Optional, after transaction_prepare. Records the metadata of everything that the steps remove or
 * replace. A replaced or renamed file keeps its metadata. A new file gets the step's new_metadata,
 * or else inherits from its directory. `mask` is the umask that was applied to new files' modes.
 */
int transaction_keep_metadata(struct transaction *, int keeper, mode_t mask, struct error *);
/*
 * Returns once the result is on disk. It fails if a path no longer matches its `before`. After any
 * failure, call transaction_roll_back.
 */
int transaction_run(const struct transaction *, struct error *);
/* The two halves of transaction_run. The first needs space, and changes none of the paths. */
int transaction_stage(const struct transaction *, struct error *);
int transaction_replace(const struct transaction *, struct error *);
/* Needs only the steps, and may be repeated. It also cleans up. */
int transaction_roll_back(const struct transaction *, struct error *);
/* Deletes the old files, after which no rollback is possible. */
int transaction_clean_up(const struct transaction *, struct error *);

/*
 * A process that has a file open would lose its writes if the file were replaced. Returns false if
 * there is such a writer, and otherwise blocks new ones until *lease is closed. Snapshot files have
 * no writers, so it takes the overlay's upper layer.
 */
bool transaction_keep_writers_out(int upper, const char *path, int *lease);

void transaction_to_json(const struct transaction *, json_t *object);
void transaction_from_json(struct transaction *, const json_t *object); /* After init. */
void transaction_free(struct transaction *);

#define scoped_transaction scoped(transaction_free) struct transaction

#endif
