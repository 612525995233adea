/*
 * Replaces a set of paths beneath a folder in such a way that it can be rolled back at any point.
 */
#ifndef CORE_WORKSPACE_TRANSACTION_H
#define CORE_WORKSPACE_TRANSACTION_H

#include "core/base/table.h"
#include "core/workspace/file_state.h"

/* The content of both versions is among the session's blobs. */
struct step {
	char *path;
	struct file_state before, after;
};

struct transaction {
	int root, session_dir; /* Borrowed. */
	char id[13];	       /* Names the staging folder. */
	struct table by_path;
	struct step **steps; /* Sorted, once it is prepared. */
	size_t count;
};

void transaction_init(struct transaction *, int root, int session_dir);
void transaction_add(struct transaction *, const char *path, const struct file_state *before,
		     const struct file_state *after);
/*
 * Adds the folders to make and to remove, and fails if something is in the way. A folder that it
 * empties goes too, unless `keeper` has one at that path; with -1, all stay.
 */
int transaction_prepare(struct transaction *, int keeper, struct error *);
/* After a failure, roll back. It fails if a path no longer holds its `before`. */
int transaction_run(const struct transaction *, struct error *);
/* Needs nothing but the steps, and may be repeated. Ends by cleaning up. */
int transaction_roll_back(const struct transaction *, struct error *);
int transaction_clean_up(const struct transaction *, struct error *); /* Makes it final. */

void transaction_to_json(const struct transaction *, json_t *object);
void transaction_from_json(struct transaction *, const json_t *object); /* After init. */
void transaction_free(struct transaction *);

#define scoped_transaction scoped(transaction_free) struct transaction

#endif
