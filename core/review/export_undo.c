#include "core/review/export_undo.h"

#include "core/review/branch_export.h"
#include "core/review/commit_record.h"
#include "core/review/marks.h"
#include "core/review/receipt.h"
#include "core/workspace/rewind.h"

/* Adds the step that undoes `step`, unless the path is already back in its old state. */
static int reverse_step(struct transaction *undo, const struct session *directory,
			const struct step *step, struct error *err)
{
	scoped_free char *shown = part_path(directory, step->path);
	struct file_state now, before = step->before;
	struct step *reverse;

	if (file_state_hash(&now, undo->root, step->path, err) < 0)
		return -1;
	if (file_state_same(&now, &step->before))
		return 0;
	if (!file_state_same(&now, &step->after))
		return error_set(
			err,
			"%s was changed after the export, so nothing was undone; revert that "
			"edit first, or move the file away and restore the exported one",
			shown);
	/* If the user has changed the mode since the export, their mode is kept. */
	if (file_state_is_file(&now) && file_state_is_file(&before) &&
	    (now.mode ^ step->after.mode) & 0777)
		before.mode = export_mode_for(&before, &now);
	reverse = transaction_add(undo, step->path, &now, &before);
	/* Records in format 1 sessions have no metadata. */
	if (step->old_metadata)
		reverse->new_metadata = metadata_copy(step->old_metadata);
	else if (file_state_is_file(&before))
		reverse->new_metadata = metadata_new();
	return 0;
}

/*
 * A sync may have updated the base since the export. Restoring the old base would then show the
 * user's edits as the jail's. `reverse` is the undo's step for the workspace's file, or NULL.
 */
static int find_base_after_undo(struct base *base, const struct overlay *overlay, const char *path,
				const struct base_move *exported, const struct step *reverse,
				struct error *err)
{
	const struct base now = *base = overlay_base(overlay, path);
	int is_undone = base_undo(base, overlay, path, exported, err);

	if (is_undone != 0 || !reverse)
		return MIN(is_undone, 0);
	*base = (struct base){ reverse->after,
			       .host_changed = now.host_changed ||
					       !file_state_same(&now.state, &reverse->before) };
	base->state.mtime = base->state.ctime = 0;
	return 0;
}

static int add_bases_after_undo(json_t *out, struct table *reverted, const struct session *session,
				const json_t *done, const struct transaction *undo,
				struct error *err)
{
	json_t *old = json_object_get(done, "old_bases");
	const json_t *new = json_object_get(done, "bases");
	scoped_overlay overlay = OVERLAY_INIT;

	if (json_array_size(old) != json_array_size(new) ||
	    (!old && !json_object_get(done, "parts")))
		return error_set(err, "the record of the export is damaged");
	/* Packs and paths beside the workspace are never synced. */
	if (session->pack || field_flag(done, "beside")) {
		json_array_extend(out, old);
		return 0;
	}
	if (overlay_open(&overlay, session, err) < 0)
		return -1;
	for (size_t i = 0; i < json_array_size(old); i++) {
		scoped_free char *path = field_bytes_or_empty(json_array_get(old, i), "path");
		scoped_free char *from = field_bytes(json_array_get(old, i), "renamed_from");
		const struct base_move exported = { base_from_json(json_array_get(old, i)),
						    base_from_json(json_array_get(new, i)) };
		struct base base;

		if (find_base_after_undo(&base, &overlay, path, &exported,
					 table_get(&undo->by_path, path), err) < 0)
			return -1;
		if (!table_has(&undo->by_path, path) && !overlay_base(&overlay, path).exported) {
			struct base_move *copy = xcalloc(1, sizeof(*copy));

			*copy = exported;
			free(table_put(reverted, path, copy));
		}
		base.synced = false;
		json_array_append_new(out, base_to_json(path, &base));
		if (!base.state.kind && json_object_get(json_array_get(old, i), "renamed_from"))
			export_reset_renamed_from(json_array_get(out, i), from);
	}
	return 0;
}

/* Prepares the transaction of one directory, and adds its bases to the undo's record. */
static int plan_undo(struct transaction *undo, json_t *record, const struct session *directory,
		     const json_t *done, struct table *reverted, struct error *err)
{
	json_t *bases = field_child(apply_log_add_section(record, directory), "bases", json_array);
	scoped_transaction forward = { 0 };

	transaction_from_json(&forward, done);
	for (size_t i = 0; i < forward.count; i++)
		if (reverse_step(undo, directory, forward.steps[i], err) < 0)
			return -1;
	if (add_bases_after_undo(bases, reverted, directory, done, undo, err) < 0 ||
	    transaction_prepare(undo, -1, err) < 0 ||
	    transaction_keep_metadata(undo, -1, export_umask(), err) < 0)
		return error_hint(err, "nothing was undone");
	return 0;
}

int export_undo(const struct session *session, recorder_fn *recorder, struct strlist *undone,
		struct table reverted[PARTS_MAX + 1], struct strlist *notices, struct error *err)
{
	scoped_fd int marks = marks_lock(session, err);
	scoped_sync_lock lock = { 0 };
	int64_t number;
	scoped_json *done = NULL;
	scoped_json *record = json_object();
	scoped_event *applied = NULL;
	scoped_transactions undo = { 0 };
	scoped_commit_record commit = { 0 };

	if (marks < 0 || export_lock(&lock, session, recorder, err) < 0)
		return -1;
	if (!(number = apply_log_last_number(session)))
		return error_set(err,
				 "session %s has no export to undo; name the session that was "
				 "applied with -s",
				 session->id);
	if (!(done = apply_log_read(session, number, err)))
		return -1;
	applied = apply_log_event(done);
	if (*applied->export.branch) {
		strlist_adopt(undone, xasprintf("the branch %s", applied->export.branch));
		return branch_undo(session, done, recorder, err);
	}
	if (receipts_check_undo(session, &applied->export, err) < 0)
		return -1;
	if (commit_record_read(&commit, done, session->workspace) && commit.id) {
		if (commit_check_undo(&commit, err) < 0)
			return -1;
		commit_record_write(&commit, record, session->workspace);
	}
	session_foreach_directory(each, session) {
		const json_t *section = apply_log_section(done, each);

		if (!section)
			continue;
		if (!transactions_begin(&undo, each, section, err))
			return -1;
		undo.of[each->index].notices = notices;
		if (plan_undo(&undo.of[each->index], record, each, section, &reverted[each->index],
			      err) < 0)
			return -1;
	}
	if (marks_restore_rejections(session, json_object_get(done, "released"), err) < 0)
		return error_hint(err, "nothing was undone");
	for (size_t i = 0; i < applied->export.paths.count; i++)
		strlist_adopt(undone, xasprintf("%s%s", applied->export.beside ? BESIDE_PREFIX : "",
						applied->export.paths.items[i]));
	if (commit.id)
		strlist_adopt(undone, xasprintf("the commit %.10s", commit.id));
	return apply_log_commit(session, &undo,
				EVENT_OF(EVENT_UNDO, .export = { .number = number,
								 .paths = applied->export.paths,
								 .beside = applied->export.beside,
								 .commit = commit.id }),
				record, recorder, err);
}
