/*
 * The intent log, which makes an export all or nothing. The steps are written down before the
 * first is taken. One rename then marks the point after which recovery finishes the export, and
 * before which it rolls back. Things reach the disk in this order: the blobs that an undo needs,
 * the steps, the new files, their directories, that rename, and the new bases.
 */
#ifndef CORE_REVIEW_APPLY_LOG_H
#define CORE_REVIEW_APPLY_LOG_H

#include "core/store/session.h"
#include "core/workspace/jail_edit.h"

enum recovery {
	RECOVERY_FAILED = -1,
	RECOVERY_NOT_NEEDED,
	RECOVERY_ROLLED_BACK,
	RECOVERY_FINISHED
};

/*
 * Takes the workspace's export lock, which lasts until the descriptor is closed. Without `wait`,
 * it fails with code EAGAIN while an export is under way.
 */
int apply_log_lock(const struct session *, bool wait, struct error *);
/*
 * Carries out a prepared transaction. `record` has the event's `type` and its fields as `event`,
 * the `bases` to set, the `old_bases` for an undo, and the `number` of the export. Returns 0; -1
 * if it is rolled back; or 1 if the files are in place, and the error says what is left to do.
 */
int apply_log_commit(const struct session *, const struct transaction *, json_t *record,
		     recorder_fn *, struct error *);
enum recovery apply_log_recover(const struct session *, recorder_fn *,
				struct error *); /* With the lock. */
/* A branch is one step, so only its record is kept. The event gets the number of the export. */
int apply_log_file_branch(const struct session *, struct journal_event *, struct error *);
int apply_log_drop_branch(const struct session *, const json_t *record, struct error *);

/* The directory that a record's steps are in: the workspace, or its parent. */
int apply_log_open_root(const struct session *, const json_t *record, struct error *);

/* The ids of sessions that may have an export to recover. */
void apply_log_list_pending(struct strlist *ids);
void apply_log_forget_pending(const char *id);

int64_t
apply_log_last_number(const struct session *); /* Of the export that undo would take back, or 0. */
json_t *apply_log_read(const struct session *, int64_t number, struct error *);
struct journal_event *apply_log_event(const json_t *record); /* Its `apply` or `undo`, to free. */

#endif
