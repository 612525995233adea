/*
 * The write-ahead log that makes an export atomic. The steps are logged before the first one runs.
 * Renaming the log commits it: recovery rolls back before that point, and finishes the export after
 * it. Data reaches the disk in this order: the blobs that an undo needs, the log, the new files,
 * their directories, the commit, and the new bases. The workspace and each of its parts have a
 * transaction of their own, and share the one log, so they are committed together.
 */
#ifndef CORE_REVIEW_APPLY_LOG_H
#define CORE_REVIEW_APPLY_LOG_H

#include "core/workspace/jail_edit.h"
#include "core/workspace/sync_lock.h"

enum recovery {
	RECOVERY_FAILED = -1,
	RECOVERY_NOT_NEEDED,
	RECOVERY_ROLLED_BACK,
	RECOVERY_FINISHED,
	RECOVERY_UNCOMMITTED /* The files are applied, but their commit was not made. */
};

/* The transactions of one export, by the index of their directory. Start with a zeroed struct. */
struct transactions {
	struct transaction of[PARTS_MAX + 1];
	int roots[PARTS_MAX + 1]; /* Those that transactions_begin has opened. */
	size_t root_count;
};

/* Opens the root of a directory for its section, and starts its transaction. Or returns NULL. */
struct transaction *transactions_begin(struct transactions *, const struct session *directory,
				       const json_t *record, struct error *);
void transactions_free(struct transactions *);

#define scoped_transactions scoped(transactions_free) struct transactions

/*
 * Returns the object that has a directory's `steps`, `bases` and `old_bases`. For the workspace it
 * is the record itself. A part that the export does not change has none, until one is added.
 */
json_t *apply_log_section(const json_t *record, const struct session *directory);
json_t *apply_log_add_section(json_t *record, const struct session *directory);

/*
 * Runs prepared transactions for an `apply` or `undo` event. `record` has the `bases` to set, and
 * what an undo needs, and the rest is added to it. Returns 0 on success, or -1 after a rollback. It
 * returns 1 if the files are in place but the error describes unfinished work.
 */
int apply_log_commit(const struct session *, const struct transactions *,
		     const struct journal_event *, json_t *record, recorder_fn *, struct error *);
/* The caller holds the export lock. */
enum recovery apply_log_recover(const struct session *, recorder_fn *, struct error *);
/* Saves the record of a branch export, which needs no transaction, and sets the event's number. */
int apply_log_add_branch(const struct session *, struct journal_event *, struct error *);
int apply_log_drop_branch(const struct session *, const json_t *record, struct error *);

/* Opens what a section's paths are relative to: the workspace, its parent, or a part. */
int apply_log_open_root(const struct session *, const json_t *record, struct error *);

/* These change the list that pending_exports.h describes. */
int apply_log_add_pending(const struct session *, struct error *);
void apply_log_forget_pending(const char *id);

/* Returns the number of the export that an undo would revert, or 0. */
int64_t apply_log_last_number(const struct session *);
json_t *apply_log_read(const struct session *, int64_t number, struct error *);
/* Replaces the record of a finished export. */
int apply_log_update(const struct session *, const json_t *record, struct error *);
/* Saves a file beside the records. It is atomic, and on disk when this returns. */
int apply_log_save(const struct session *, const char *name, const json_t *, struct error *);
/* Returns the record's `apply` or `undo` event, to free. */
struct journal_event *apply_log_event(const json_t *record);

#endif
