#include "core/review/export.h"

#include <fcntl.h>

#include "core/git/state.h"
#include "core/review/commit_attempt.h"
#include "core/review/merge.h"
#include "core/store/blob.h"
#include "core/store/pending_exports.h"
#include "core/util/path.h"

static const struct file_state absent;

int export_check_workspace(const struct session *session, struct error *err)
{
	return session->lacks_workspace
		       ? error_set(err,
				   "this is not a clone of the pack's repository; go to one that "
				   "has the pack's commit, or name the directory with -C")
		       : 0;
}

int export_lock(struct sync_lock *lock, const struct session *session, recorder_fn *recorder,
		struct error *err)
{
	if (export_check_workspace(session, err) < 0)
		return -1;
	while (sync_lock_take(lock, session, FOR_EXPORT, err) == 0) {
		scoped_session *other = NULL;

		if (commit_attempt_recover(session, recorder, err) == RECOVERY_FAILED)
			return -1;
		if (!(other = pending_exports_find(session)))
			return 0;
		/* It may have further directories, and nobody waits while holding a lock. */
		sync_lock_release(lock);
		if (sync_lock_take(lock, other, FOR_EXPORT, err) < 0 ||
		    commit_attempt_recover(other, recorder, err) == RECOVERY_FAILED)
			return error_wrap(err, "recover the interrupted export of session %s",
					  other->id);
		sync_lock_release(lock);
	}
	return -1;
}

/* For a part, it is NULL in a review beside the workspace. */
static const struct overlay *overlay_of(const struct export *export,
					const struct session *directory)
{
	const struct overlay *whole = &export->review->overlay;

	return directory->parent ? whole->parts[directory->index - 1] : whole;
}

int export_begin(struct export *export, const struct session *session, const char *beside,
		 recorder_fn *recorder, struct error *err)
{
	*export = (struct export){
		.recorder = recorder,
		.record = json_object(),
		.lines = json_object(),
	};
	export->released = field_child(export->record, "released", json_array);
	if (export_lock(&export->lock, session, recorder, err) < 0)
		return -1;
	session_foreach_directory(each, session)
		if (jail_edit_has_log(each))
			return error_set(err, JAIL_EDIT_INTERRUPTED);
	if ((beside ? review_open_beside(&export->review, session, beside, err)
		    : review_open(&export->review, session, err)) < 0)
		return -1;
	session_foreach_directory(each, session) {
		struct transaction *transaction = &export->transactions.of[each->index];
		const struct overlay *overlay = overlay_of(export, each);

		transaction_init(transaction, overlay ? overlay->workspace : -1, each->dir);
		transaction->notices = &export->notices;
	}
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

mode_t export_umask(void)
{
	mode_t mask = umask(022);

	umask(mask);
	return mask;
}

mode_t export_mode_for(const struct file_state *result, const struct file_state *host)
{
	mode_t mode = file_state_is_file(host) ? host->mode & 0777
					       : ((result->mode & 0666) | 0600) & ~export_umask();

	if (result->kind == host->kind)
		return mode;
	return result->kind == KIND_EXECUTABLE ? mode | S_IXUSR | (mode & 0044) >> 2
					       : mode & ~0111U;
}

void export_reset_renamed_from(json_t *record, const char *path)
{
	json_object_set_new(record, "renamed_from", json_null());
	field_set_text(record, "renamed_from", path);
}

static void update_base(struct export *export, const struct overlay *overlay, const char *path,
			const struct base *old, const struct file_state *new,
			const char *renamed_from)
{
	scoped_free char *key = xasprintf("%s%s", overlay->is_beside ? BESIDE_PREFIX : "", path);
	struct base base = { .state = *new, .exported = true };
	const struct base_history *history = bases_get(&overlay->bases, key);
	json_t *section = apply_log_add_section(export->record, overlay->session);
	json_t *item, *old_item = base_to_json(key, old);

	/* These timestamps are the jail's, and must not be compared with the workspace's file. */
	base.state.mtime = base.state.ctime = 0;
	item = base_to_json(key, &base);
	field_set_text(item, "renamed_from", renamed_from);
	/* After an undo, the new path must no longer have the history of the old one. */
	if (renamed_from)
		export_reset_renamed_from(old_item, history ? history->renamed_from : NULL);
	json_array_append_new(field_child(section, "bases", json_array), item);
	json_array_append_new(field_child(section, "old_bases", json_array), old_item);
}

static void add_steps(struct export *export, const struct change *change, const struct merge *merge)
{
	const struct file_state *host = &merge->host.state;
	const char *path = change->path, *old_path = change_old_path(change);
	const struct overlay *overlay = overlay_holding(&export->review->overlay, &path);
	struct transaction *transaction = &export->transactions.of[overlay->session->index];
	struct file_state result = merge->result.state;
	struct base old = change->base;

	overlay_holding(&export->review->overlay, &old_path);
	/* A guessed base stays as it was recorded. Any other is the old side that was just read. */
	if (!change->guessed) {
		old.state = change->old.state;
		old.source = change->old.source == IN_SNAPSHOT ? BASE_IN_SNAPSHOT : BASE_IN_BLOBS;
	}
	result.mode = export_mode_for(&result, host);
	if (merge->renames) {
		if (host->kind != KIND_ABSENT)
			transaction_add(transaction, old_path, host, &absent);
		transaction_add(transaction, path, &absent, &result)->moved_from =
			xstrdup(old_path);
		update_base(export, overlay, old_path, &old, &absent, NULL);
		update_base(export, overlay, path, &(struct base){ 0 }, &merge->wanted.state,
			    overlay->is_beside ? NULL : old_path);
		return;
	}
	if (!file_state_same(host, &result))
		transaction_add(transaction, old_path, host, &result);
	update_base(export, overlay, old_path, &old, &merge->wanted.state, NULL);
}

/* A pack names its parts itself, so they could be any directory on this machine. */
static int refuse_part_of_pack(const struct session *part, struct error *err)
{
	int strip = 2;

	for (const char *at = part->prefix; (at = strchr(at, '/')); at++)
		strip++;
	return error_set(
		err,
		"%s is outside the clone, where a pack never writes, so nothing was changed; "
		"'fumehood apply .' applies the clone's own changes, and 'fumehood diff' with "
		"that directory's path prints the others for 'git apply -p%d'",
		part->prefix, strip);
}

int export_add(struct export *export, const struct change *change, struct error *err)
{
	const struct overlay *whole = &export->review->overlay;
	const char *path = change->path, *old_path = change_old_path(change);
	const struct overlay *overlay = overlay_holding(whole, &path);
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
	if (overlay != whole && whole->session->pack)
		return refuse_part_of_pack(overlay->session, err);
	overlay_holding(whole, &old_path);
	if (merge_change(&merge, change, whole, false, FAVOUR_NONE, err) < 0)
		return -1;
	if (merge.conflict) {
		strlist_adopt(&export->conflicts,
			      xasprintf("%s: %s", change->path, merge.conflict));
		return 0;
	}
	if (store_content(overlay, &merge.host, overlay->workspace, old_path, err) < 0 ||
	    store_content(overlay, &merge.wanted, overlay->upper, path, err) < 0 ||
	    store_content(overlay, &merge.result, overlay->upper, path, err) < 0)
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
			 "%s is under way in %s, so nothing was applied; finish or abort it first",
			 operation, session->parent ? session->prefix : "the workspace");
}

static int prepare(struct export *export, const struct overlay *overlay, struct error *err)
{
	const struct session *directory = overlay->session;
	struct transaction *transaction = &export->transactions.of[directory->index];
	bool is_changed = json_object_get(apply_log_section(export->record, directory), "bases");

	if (!is_changed)
		return 0;
	if (!overlay->is_beside && check_no_operation(directory, err) < 0)
		return -1;
	if (transaction_prepare(transaction, overlay->upper, err) == 0 &&
	    transaction_keep_metadata(transaction, overlay->upper, export_umask(), err) == 0)
		return 0;
	if (directory->parent)
		error_wrap(err, "%s", directory->prefix);
	return error_hint(err, "nothing was changed");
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
	if (check_renames(export, err) < 0)
		return -1;
	session_foreach_directory(each, overlay->session)
		if ((!each->parent || overlay_of(export, each)) &&
		    prepare(export, overlay_of(export, each), err) < 0)
			return -1;
	return apply_log_commit(overlay->session, &export->transactions, &event, export->record,
				export->recorder, err);
}

void export_free(struct export *export)
{
	transactions_free(&export->transactions);
	review_free(export->review);
	json_decref(export->record);
	strlist_free(&export->hunks);
	json_decref(export->lines);
	strlist_free(&export->paths);
	strlist_free(&export->merged);
	strlist_free(&export->conflicts);
	strlist_free(&export->notices);
	sync_lock_release(&export->lock);
	*export = (struct export)EXPORT_INIT;
}
