#include "core/workspace/rewind.h"

#include "core/store/blob.h"
#include "core/store/parts.h"
#include "core/util/file.h"
#include "core/util/path.h"
#include "core/workspace/mount.h"
#include "core/workspace/sync_state.h"
#include "core/workspace/text_diff.h"
#include "core/workspace/tree.h"

static int revert_lines(struct base *base, const struct overlay *overlay, const char *path,
			const struct base_move *move, struct error *err)
{
	const struct base *sides[] = { &move->after, base, &move->before };
	scoped_text ancestor = { 0 }, ours = { 0 }, theirs = { 0 };
	struct text *texts[] = { &ancestor, &ours, &theirs };
	scoped_buffer merged = { 0 };
	int result = 1;

	for (size_t i = 0; result > 0 && i < ARRAY_SIZE(sides); i++)
		result = file_state_is_file(&sides[i]->state)
				 ? overlay_read_base(texts[i], overlay, path, sides[i], err)
				 : 0;
	if (result <= 0 || (result = text_merge(&merged, &ancestor.bytes, &ours.bytes,
						&theirs.bytes, FAVOUR_NONE, err)) <= 0)
		return result;
	if (base->state.kind == move->after.state.kind) {
		base->state.kind = move->before.state.kind;
		base->state.mode = move->before.state.mode;
	}
	base->source = BASE_IN_BLOBS;
	base->state.mtime = base->state.ctime = base->written = 0;
	base->synced = false;
	return file_state_store_bytes(&base->state, overlay->session->dir, &merged, err) < 0 ? -1
											     : 1;
}

int base_undo(struct base *base, const struct overlay *overlay, const char *path,
	      const struct base_move *move, struct error *err)
{
	struct base now = *base, set = move->after;

	if (overlay_hash_base(overlay, path, &now, err) < 0 ||
	    overlay_hash_base(overlay, path, &set, err) < 0)
		return err->code == ESTALE ? 0 : -1;
	if (!file_state_same_content(&now.state, &set.state))
		return revert_lines(base, overlay, path, move, err);
	*base = move->before;
	return 1;
}

/* The rewind of one directory. */
struct rewind_job {
	struct jail_fs jail_fs;
	struct overlay overlay;
	struct jail_edit jail_edit;
	int64_t target;
	struct transaction transaction;
	struct pending_checkpoint pending;
	struct rewind_result *result;
};

static void rewind_job_free(struct rewind_job *self)
{
	jail_edit_end(&self->jail_edit);
	transaction_free(&self->transaction);
	pending_checkpoint_free(&self->pending);
	overlay_close(&self->overlay);
	workspace_unmount(&self->jail_fs);
}

/* Finds a file's state at the target checkpoint. Returns 0 if that content is lost. */
static int find_wanted(struct rewind_job *self, const struct saved_file *file,
		       struct file_state *wanted, struct error *err)
{
	const struct overlay *overlay = self->jail_edit.overlay;
	scoped_fd int fd = -1;

	while (file->checkpoint > self->target && file->previous)
		file = file->previous;
	*wanted = file->checkpoint > self->target ? file->before : file->after;
	if (file_state_is_saved(wanted) || file->checkpoint <= self->target ||
	    !snapshot_find(&overlay->snapshot, file->path))
		return file_state_is_saved(wanted);
	if ((fd = snapshot_open_file(&overlay->snapshot, file->path, err)) < 0)
		return err->code == ESTALE ? 0 : -1;
	return blob_store_fd(overlay->session->dir, fd, &wanted->digest, &wanted->size, err) < 0
		       ? -1
		       : 1;
}

/*
 * Updates of the base are reverted one at a time, so that an export or an undo between them is
 * kept. An export that overlaps an update is reverted with it, and the next sync brings it back as
 * the user's edit.
 */
static int move_base_back(struct rewind_job *self, const struct saved_file *latest,
			  struct error *err)
{
	const struct overlay *overlay = self->jail_edit.overlay;
	struct base now = overlay_base(overlay, latest->path), base = now;
	bool has_moved = false;

	for (const struct saved_file *file = latest; file && file->checkpoint > self->target;
	     file = file->previous) {
		int is_undone =
			file->move ? base_undo(&base, overlay, latest->path, file->move, err) : 1;

		if (is_undone < 0)
			return -1;
		if (!is_undone)
			base = file->move->before;
		has_moved |= file->move != NULL;
	}
	if (!has_moved)
		return 0;
	/* The next sync then compares the host's file again. */
	base.state.ctime = base.written = 0;
	base.synced = false;
	pending_checkpoint_move_base(&self->pending, latest->path, &now, &base);
	return 0;
}

static int add_steps(struct rewind_job *self, const struct table *latest, struct error *err)
{
	table_foreach(entry, latest) {
		const struct saved_file *file = entry->value;
		struct file_state wanted;
		int is_known;

		if (file->checkpoint <= self->target)
			continue;
		if ((is_known = find_wanted(self, file, &wanted, err)) < 0)
			return -1;
		if (!is_known) {
			scoped_free char *path = part_path(self->overlay.session, file->path);

			strlist_adopt(
				&self->result->notices,
				xasprintf(
					"%s is too large to have been saved, and is left as it is",
					path));
			continue;
		}
		if (!file_state_same(&wanted, &file->after))
			transaction_add(&self->transaction, file->path, &file->after, &wanted);
		if (move_base_back(self, file, err) < 0)
			return -1;
	}
	return 0;
}

/* Finds the sync state to restore, since it has to match the restored git state. */
static void find_followed(struct rewind_job *self)
{
	const struct checkpoints *all = &self->jail_edit.checkpoints;

	for (size_t i = all->count; i > (size_t)self->target; i--) {
		const struct followed_move *move = &all->items[i - 1].followed;

		if (!*move->after.hex)
			continue;
		if (!*self->pending.followed.before.hex)
			self->pending.followed.before = move->after;
		self->pending.followed.after = move->before;
	}
}

/* Checkpoints cover only the workspace, so a worktree outside it keeps its files after a rewind. */
static void note_orphaned_worktrees(const struct rewind_job *self)
{
	const struct jail_fs *jail_fs = self->jail_edit.jail_fs;

	for (size_t i = 0; i < self->transaction.count; i++) {
		const struct step *step = self->transaction.steps[i];
		bool is_dropped = !step->after.kind && strstr(step->path, ".git/worktrees/") &&
				  text_equal(path_base(step->path), "gitdir");
		scoped_buffer dot_git = { 0 };
		scoped_free char *worktree = NULL;

		if (!is_dropped ||
		    file_read_regular(jail_fs->view, step->path, &dot_git, PATH_MAX) < 0 ||
		    *buffer_text(&dot_git) != '/')
			continue;
		worktree = path_parent(dot_git.data);
		if (!path_beneath(worktree, jail_fs->session->workspace) &&
		    file_stat_beneath(jail_fs->root, worktree + 1, &(struct stat){ 0 }) == 0)
			strlist_adopt(&self->result->notices,
				      xasprintf("%s was not yet a worktree at that checkpoint; it "
						"keeps its files, as a plain directory",
						worktree));
	}
}

/* Checkpoints do not record empty directories, but git needs these two. */
static void create_git_directories(int view, const char *restored)
{
	scoped_free char *git_dir = xstrdup(restored);

	while (tree_go_up(git_dir) && strstr(git_dir, ".git")) {
		scoped_fd int dir =
			strstr(git_dir, "/objects/")
				? -1
				: file_open_beneath(view, git_dir, O_PATH | O_DIRECTORY, 0);
		struct stat status;

		if (dir >= 0 && file_stat_beneath(dir, "config", &status) == 0 &&
		    file_stat_beneath(dir, "HEAD", &status) == 0) {
			mkdirat(dir, "objects", 0755);
			mkdirat(dir, "refs", 0755);
		}
	}
}

static int begin(struct rewind_job *self, const struct jail_fs *jail_fs,
		 const struct session *directory, struct error *err)
{
	if (workspace_enter(&self->jail_fs, jail_fs, directory, err) < 0)
		return -1;
	transaction_init(&self->transaction, self->jail_fs.view, directory->dir);
	return overlay_open(&self->overlay, directory, err) < 0
		       ? -1
		       : jail_edit_begin(&self->jail_edit, &self->jail_fs, &self->overlay, err);
}

static int plan(struct rewind_job *self, struct error *err)
{
	struct rewind_result *result = self->result;
	const struct checkpoints *all = &self->jail_edit.checkpoints;
	size_t changed;

	if (jail_edit_save_all(&self->jail_edit, err) < 0 || add_steps(self, &all->latest, err) < 0)
		return -1;
	result->undo_checkpoint = MAX(result->undo_checkpoint, (int64_t)all->count);
	result->changed += changed = self->transaction.count;
	if (add_steps(self, &all->latest_git, err) < 0)
		return -1;
	result->changed_git |= self->transaction.count > changed;
	note_orphaned_worktrees(self);
	find_followed(self);
	return 0;
}

static int restore_git(struct rewind_job *self, struct error *err)
{
	for (size_t i = 0; i < self->transaction.count; i++)
		create_git_directories(self->jail_fs.view, self->transaction.steps[i]->path);
	if (!*self->pending.followed.after.hex)
		return 0;
	self->result->is_behind = true;
	return sync_state_rewind(&self->jail_fs, &self->pending.followed.after, err);
}

static int commit(struct rewind_job *jobs, size_t count, struct error *err)
{
	scoped_free char *label = xasprintf("(rewind to %jd)", (intmax_t)jobs->target);
	struct directory_commit all[PARTS_MAX + 1] = { 0 };

	for (size_t i = 0; i < count; i++)
		all[i] = (struct directory_commit){ &jobs[i].jail_edit, &jobs[i].transaction,
						    &jobs[i].pending };
	if (jail_edit_commit_all(all, count, label, err) < 0)
		return -1;
	for (size_t i = 0; i < count; i++)
		if (restore_git(&jobs[i], err) < 0)
			return -1;
	return 0;
}

/* No directory is changed until the rewind of each has been planned. */
static int rewind_all(struct rewind_job *jobs, size_t count, const struct jail_fs *jail_fs,
		      struct error *err)
{
	int64_t target;

	for (size_t i = 0; i < count; i++)
		if (begin(&jobs[i], jail_fs, session_directory(jail_fs->session, i), err) < 0)
			return -1;
	if (!jail_fs->session->parent && jobs->target > (int64_t)jobs->jail_edit.checkpoints.count)
		return error_set(err,
				 "there is no checkpoint %jd; 'fumehood checkpoints' lists them",
				 (intmax_t)jobs->target);
	target = checkpoints_resolve(&jobs->jail_edit.checkpoints, jobs->target);
	for (size_t i = 0; i < count; i++) {
		jobs[i].target = target;
		if (plan(&jobs[i], err) < 0)
			return -1;
	}
	strlist_sort(&jobs->result->notices);
	return commit(jobs, count, err);
}

int rewind_to(const struct jail_fs *jail_fs, int64_t checkpoint, struct rewind_result *result,
	      struct error *err)
{
	const size_t count = 1 + jail_fs->session->part_count;
	scoped_free struct rewind_job *jobs = xcalloc(count, sizeof(*jobs));
	scoped_sync_lock locks = { 0 };
	struct checkpoint_group group = { 0 };
	struct jail_fs grouped = *jail_fs;
	int status;

	grouped.group = &group;
	if (sync_lock_take(&locks, jail_fs->session, FOR_SYNC, err) < 0)
		return -1;
	for (size_t i = 0; i < count; i++)
		jobs[i] = (struct rewind_job){ JAIL_FS_INIT, OVERLAY_INIT, .target = checkpoint,
					       .result = result };
	status = rewind_all(jobs, count, &grouped, err);
	for (size_t i = 0; i < count; i++)
		rewind_job_free(&jobs[i]);
	return status;
}
