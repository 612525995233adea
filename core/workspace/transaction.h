/*
 * Replaces a set of paths beneath a directory in such a way that it can be rolled back at any
 * point.
 */
#ifndef CORE_WORKSPACE_TRANSACTION_H
#define CORE_WORKSPACE_TRANSACTION_H

#include "core/util/table.h"
#include "core/workspace/file_state.h"
#include "core/workspace/metadata.h"

/* The content of both versions is among the session's blobs. */
struct step {
	char *path;
	struct file_state before, after;
	/* All three are owned, and may be NULL. See transaction_keep_metadata. */
	char *moved_from; /* The path of the step that removes the file that this one continues. */
	struct metadata *old_metadata, *new_metadata;
};

struct transaction {
	int root, session_dir; /* Borrowed. */
	char id[13];	       /* Names the staging directory. */
	struct table by_path;
	struct step **steps; /* Sorted, once it is prepared. */
	size_t count;
	struct strlist *notices; /* Borrowed, or NULL. Gets the metadata that cannot be kept. */
};

void transaction_init(struct transaction *, int root, int session_dir);
struct step *transaction_add(struct transaction *, const char *path,
			     const struct file_state *before, const struct file_state *after);
/*
 * Adds the directories to make and to remove, and fails if something is in the way. A directory
 * that it empties goes too, unless `keeper` has one at that path; with -1, all stay.
 */
int transaction_prepare(struct transaction *, int keeper, struct error *);
/*
 * After preparing, and optional. Notes the metadata of all that the steps remove or replace. A file
 * that they replace or move keeps its own; another gets the step's new_metadata, or else what its
 * directory passes on. `mask` is the umask that went into the modes of new files.
 */
int transaction_keep_metadata(struct transaction *, int keeper, mode_t mask, struct error *);
/*
 * Returns once the result is on the disk. After a failure, roll back. It fails if a path no longer
 * holds its `before`.
 */
int transaction_run(const struct transaction *, struct error *);
/* Needs nothing but the steps, and may be repeated. Ends by cleaning up. */
int transaction_roll_back(const struct transaction *, struct error *);
int transaction_clean_up(const struct transaction *, struct error *); /* Makes it final. */

void transaction_to_json(const struct transaction *, json_t *object);
void transaction_from_json(struct transaction *, const json_t *object); /* After init. */
void transaction_free(struct transaction *);

#define scoped_transaction scoped(transaction_free) struct transaction

#endif
