#include "core/review/export.h"

#include <fcntl.h>

#include "core/git/state.h"
#include "core/review/branch_export.h"
#include "core/review/commit_attempt.h"
#include "core/review/marks.h"
#include "core/review/merge.h"
#include "core/store/blob.h"
#include "core/util/path.h"
#include "core/workspace/rewind.h"

static const struct file_state absent;

int export_check_workspace(const struct session *session, struct error *err)
{
	return session->lacks_workspace
		       ? error_set(err,
				   "this is not a clone of the pack's repository; go to one that "
				   "has the pack's commit, or name the directory with -C")
		       : 0;
}

int export_lock(const struct session *session, recorder_fn *recorder, struct error *err)
{
	scoped_fd int lock =
		export_check_workspace(session, err) < 0 ? -1 : apply_log_lock(session, true, err);

	return lock < 0 || commit_attempt_recover(session, recorder, err) == RECOVERY_FAILED
		       ? -1
		       : take_fd(&lock);
}

int export_begin(struct export *export, const struct session *session, const char *beside,
		 recorder_fn *recorder, struct error *err)
{
	*export = (struct export){
		.recorder = recorder,
		.lock = export_lock(session, recorder, err),
		.record = json_object(),
		.lines = json_object(),
	};
	export->released = field_child(export->record, "released", json_array);
	if (export->lock >= 0 && jail_edit_has_log(session))
		return error_set(err, JAIL_EDIT_INTERRUPTED);
	if (export->lock < 0 || (beside ? review_open_beside(&export->review, session, beside, err)
					: review_open(&export->review, session, err)) < 0)
		return -1;
	transaction_init(&export->transaction, export->review->overlay.workspace, session->dir);
	export->transaction.notices = &export->notices;
	return 0;
}

/* Stores a content as a blob, from memory or else from the file that it was read from. */
static int store_content(const struct overlay *overlay, const struct side *side, int dir,
			 const char *path, struct error *err)
{
	const struct file_state *state = &side->state;
	int session_dir = overlay->session->dir;
	struct file_state saved = { 0 };

	if (!file_state_has_content(state) || blob_exists(session_dir, &state->digest))
		return 0;
	if (side->text.starts)
		return file_state_store_bytes(&saved, session_dir, &side->text.bytes, err);
	if (file_state_store(&saved, dir, path, session_dir, err) < 0)
		return -1;
	if (!text_equal(saved.digest.hex, state->digest.hex))
		return error_set(
			err,
			"%s changed after it was read; nothing was changed, so review it again",
			path);
	return 0;
}

static mode_t current_umask(void)
{
	mode_t mask = umask(022);

	umask(mask);
	return mask;
}

/* An existing file keeps its mode. A new file may be more private than the umask, but not less. */
static mode_t mode_for(const struct file_state *result, const struct file_state *host)
{
	mode_t mode = file_state_is_file(host) ? host->mode & 0777
					       : ((result->mode & 0666) | 0600) & ~current_umask();

	if (result->kind == host->kind)
		return mode;
	return result->kind == KIND_EXECUTABLE ? mode | S_IXUSR | (mode & 0044) >> 2
					       : mode & ~0111U;
}

/* Without the field, a record would leave the path's earlier name as it is. */
static void reset_renamed_from(json_t *record, const char *path)
{
	json_object_set_new(record, "renamed_from", json_null());
	field_set_text(record, "renamed_from", path);
}

static void update_base(struct export *export, const char *path, const struct base *old,
			const struct file_state *new, const char *renamed_from)
{
	scoped_free char *key =
		xasprintf("%s%s", export->review->overlay.is_beside ? BESIDE_PREFIX : "", path);
	struct base base = { .state = *new, .exported = true };
	const struct base_history *history = bases_get(&export->review->overlay.bases, key);
	json_t *item, *old_item = base_to_json(key, old);

	/* These timestamps are the jail's, and must not be compared with the workspace's file. */
	base.state.mtime = base.state.ctime = 0;
	item = base_to_json(key, &base);
	field_set_text(item, "renamed_from", renamed_from);
	/* After an undo, the new path must no longer have the history of the old one. */
	if (renamed_from)
		reset_renamed_from(old_item, history ? history->renamed_from : NULL);
	json_array_append_new(field_child(export->record, "bases", json_array), item);
	json_array_append_new(field_child(export->record, "old_bases", json_array), old_item);
}

static void add_steps(struct export *export, const struct change *change, const struct merge *merge)
{
	const struct file_state *host = &merge->host.state;
	const char *old_path = change_old_path(change);
	struct file_state result = merge->result.state;
	struct base old = change->base;

	/* A guessed base stays as it was recorded. Any other is the old side that was just read. */
	if (!change->guessed) {
		old.state = change->old.state;
		old.source = change->old.source == IN_SNAPSHOT ? BASE_IN_SNAPSHOT : BASE_IN_BLOBS;
	}
	result.mode = mode_for(&result, host);
	if (merge->renames) {
		if (host->kind != KIND_ABSENT)
			transaction_add(&export->transaction, old_path, host, &absent);
		transaction_add(&export->transaction, change->path, &absent, &result)->moved_from =
			xstrdup(old_path);
		update_base(export, old_path, &old, &absent, NULL);
		update_base(export, change->path, &(struct base){ 0 }, &merge->wanted.state,
			    export->review->overlay.is_beside ? NULL : old_path);
		return;
	}
	if (!file_state_same(host, &result))
		transaction_add(&export->transaction, old_path, host, &result);
	update_base(export, old_path, &old, &merge->wanted.state, NULL);
}

int export_add(struct export *export, const struct change *change, struct error *err)
{
	const struct overlay *overlay = &export->review->overlay;
	size_t before = export->hunks.count;
	scoped_merge merge = { 0 };

	array_foreach(const struct hunk, hunk, change->hunks, change->hunk_count) {
		if (!hunk_is_chosen(hunk))
			continue;
		strlist_add(&export->hunks, hunk->id);
		field_set_text(export->lines, hunk->id, hunk->marks[1] ? hunk->marks : NULL);
	}
	if (export->hunks.count == before)
		return 0;
	if (merge_change(&merge, change, overlay, false, FAVOUR_NONE, err) < 0)
		return -1;
	if (merge.conflict) {
		strlist_adopt(&export->conflicts,
			      xasprintf("%s: %s", change->path, merge.conflict));
		return 0;
	}
	if (store_content(overlay, &merge.host, overlay->workspace, change_old_path(change), err) <
		    0 ||
	    store_content(overlay, &merge.wanted, overlay->upper, change->path, err) < 0 ||
	    store_content(overlay, &merge.result, overlay->upper, change->path, err) < 0)
		return -1;
	add_steps(export, change, &merge);
	strlist_add(&export->paths, change->path);
	if (!file_state_same(&merge.result.state, &merge.wanted.state))
		strlist_add(&export->merged, change->path);
	return 0;
}

/* Applying only the deletion of a rename would leave the workspace without the file. */
static int check_renames(const struct export *export, struct error *err)
{
	scoped_table applied = { 0 };

	for (size_t i = 0; i < export->paths.count; i++)
		table_put(&applied, export->paths.items[i], NULL);
	for (size_t i = 0; i < export->paths.count; i++) {
		const struct change *change = review_find(export->review, export->paths.items[i]);

		if (change && change->other_half && change_status(change) == CHANGE_DELETED &&
		    !table_has(&applied, change->other_half))
			return error_set(err,
					 "%s was moved to %s, so nothing was changed; apply both "
					 "or neither",
					 change->path, change->other_half);
	}
	return 0;
}

/*
 * Refuses during a merge or a rebase, because aborting that would reset the exported files, and the
 * next sync would then remove the changes from the jail too.
 */
static int check_no_operation(const struct session *session, struct error *err)
{
	scoped_repo repo = repo_on_host(session->workspace, "");
	scoped_free char *dot_git = path_join(session->workspace, ".git"), *git_dir = NULL;
	scoped_fd int dir = open(dot_git, O_PATH | O_DIRECTORY | O_CLOEXEC);
	const char *operation;

	/* In a linked worktree or a submodule, .git is a file that names the directory. */
	if (dir < 0 && errno == ENOTDIR) {
		if (!(git_dir =
			      repo_line(&repo, GIT("rev-parse", "--absolute-git-dir"), NULL, err)))
			return -1;
		dir = open(git_dir, O_PATH | O_DIRECTORY | O_CLOEXEC);
	}
	if (dir < 0 || !(operation = repo_operation(dir, "")))
		return 0;
	return error_set(err,
			 "%s is under way in the workspace, so nothing was applied; finish or "
			 "abort it first",
			 operation);
}

int export_commit(struct export *export, struct error *err)
{
	const struct overlay *overlay = &export->review->overlay;
	const struct journal_event event = {
		EVENT_APPLY,
		.export = { .number = apply_log_last_number(overlay->session) + 1,
			    .paths = export->paths,
			    .beside = overlay->is_beside,
			    .hunks = export->hunks,
			    .lines = json_object_size(export->lines) ? export->lines : NULL }
	};

	if (export->conflicts.count && overlay->session->pack)
		return error_set(
			err,
			"%zu conflict%s, so nothing was changed; apply the pack to the commit "
			"that 'fumehood verify' names, and merge with git",
			export->conflicts.count, plural(export->conflicts.count));
	if (export->conflicts.count)
		return error_set(
			err,
			"%zu conflict%s, so nothing was changed; 'fumehood review' can resolve %s",
			export->conflicts.count, plural(export->conflicts.count),
			export->conflicts.count == 1 ? "it" : "them");
	if (!export->paths.count)
		return 0;
	if (check_renames(export, err) < 0 ||
	    (!overlay->is_beside && check_no_operation(overlay->session, err) < 0))
		return -1;
	if (transaction_prepare(&export->transaction, overlay->upper, err) < 0 ||
	    transaction_keep_metadata(&export->transaction, overlay->upper, current_umask(), err) <
		    0)
		return error_hint(err, "nothing was changed");
	return apply_log_commit(overlay->session, &export->transaction, &event, export->record,
				export->recorder, err);
}

void export_free(struct export *export)
{
	transaction_free(&export->transaction);
	review_free(export->review);
	json_decref(export->record);
	strlist_free(&export->hunks);
	json_decref(export->lines);
	strlist_free(&export->paths);
	strlist_free(&export->merged);
	strlist_free(&export->conflicts);
	strlist_free(&export->notices);
	close_fd(&export->lock);
	*export = (struct export)EXPORT_INIT;
}

/* Adds the step that undoes `step`, unless the path is already back in its old state. */
static int reverse_step(struct transaction *undo, const struct step *step, struct error *err)
{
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
			step->path);
	/* If the user has changed the mode since the export, their mode is kept. */
	if (file_state_is_file(&now) && file_state_is_file(&before) &&
	    (now.mode ^ step->after.mode) & 0777)
		before.mode = mode_for(&before, &now);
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

	if (!json_is_array(old) || json_array_size(old) != json_array_size(new))
		return error_set(err, "the record of export %jd is damaged",
				 (intmax_t)field_number(done, "number"));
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
			reset_renamed_from(json_array_get(out, i), from);
	}
	return 0;
}

int export_undo(const struct session *session, recorder_fn *recorder, struct strlist *undone,
		struct table *reverted, struct strlist *notices, struct error *err)
{
	scoped_fd int marks = marks_lock(session, err);
	scoped_fd int lock = marks < 0 ? -1 : export_lock(session, recorder, err);
	int64_t number = apply_log_last_number(session);
	scoped_fd int workspace = -1;
	scoped_json *done = NULL;
	scoped_json *record = json_object();
	scoped_event *applied = NULL;
	scoped_transaction forward = { 0 };
	scoped_transaction undo = { 0 };
	scoped_commit_record commit = { 0 };

	if (lock < 0)
		return -1;
	if (!number)
		return error_set(err,
				 "session %s has no export to undo; name the session that was "
				 "applied with -s",
				 session->id);
	if (!(done = apply_log_read(session, number, err)) ||
	    (workspace = apply_log_open_root(session, done, err)) < 0)
		return -1;
	applied = apply_log_event(done);
	if (*applied->export.branch) {
		strlist_adopt(undone, xasprintf("the branch %s", applied->export.branch));
		return branch_undo(session, done, recorder, err);
	}
	if (commit_record_read(&commit, done, session->workspace) && commit.id) {
		if (commit_check_undo(&commit, err) < 0)
			return -1;
		commit_record_write(&commit, record, session->workspace);
	}
	transaction_from_json(&forward, done);
	transaction_init(&undo, workspace, session->dir);
	undo.notices = notices;
	for (size_t i = 0; i < forward.count; i++)
		if (reverse_step(&undo, forward.steps[i], err) < 0)
			return -1;
	if (add_bases_after_undo(field_child(record, "bases", json_array), reverted, session, done,
				 &undo, err) < 0 ||
	    transaction_prepare(&undo, -1, err) < 0 ||
	    transaction_keep_metadata(&undo, -1, current_umask(), err) < 0 ||
	    marks_restore_rejections(session, json_object_get(done, "released"), err) < 0)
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
