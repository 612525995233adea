/* Takes the last export back, in all the directories that it changed or in none. */
#ifndef CORE_REVIEW_EXPORT_UNDO_H
#define CORE_REVIEW_EXPORT_UNDO_H

#include "core/review/export.h"

/*
 * Lists the export's paths and commit, or its branch. Returns like export_commit. `reverted` gets
 * the changes to pass to review_restore_reverted, for each directory by its index. Free the values.
 */
int export_undo(const struct session *session, recorder_fn *recorder, struct strlist *undone,
		struct table reverted[PARTS_MAX + 1], struct strlist *notices, struct error *err);

#endif
