#include "core/workspace/jail_edit.h"

#include "core/util/clock.h"
#include "core/workspace/hidden.h"
#include "core/workspace/tree.h"

int jail_edit_begin(struct jail_edit *self, const struct jail_fs *jail_fs, struct overlay *overlay,
		    struct error *err)
{
	if (self->jail_fs)
		return 0;
	*self = (struct jail_edit){ .jail_fs = jail_fs, .overlay = overlay };
	if (session_lock(jail_fs->session, SESSION_CHECKPOINTS, true, err) < 0)
		return -1;
	return checkpoints_read(&self->checkpoints, jail_fs->session, err);
}

void jail_edit_end(struct jail_edit *self)
{
	if (self->jail_fs)
		session_unlock(self->jail_fs->session, SESSION_CHECKPOINTS);
	checkpoints_free(&self->checkpoints);
	checkpoint_writer_free(&self->writer);
	*self = (struct jail_edit){ 0 };
}

struct unsaved_search {
	struct jail_edit *jail_edit;
	struct pending_checkpoint *pending;
	bool only_git;
	struct table seen;
};

static void consider(struct unsaved_search *search, const char *path, const struct file_state *jail)
{
	const struct saved_file *saved = checkpoints_latest(&search->jail_edit->checkpoints, path);
	const struct manifest_entry *lower =
		snapshot_find(&search->jail_edit->overlay->snapshot, path);

	if (table_put(&search->seen, path, search))
		return;
	if (!file_state_has_content(jail)) {
		if (saved ? saved->after.kind == KIND_ABSENT : !lower || S_ISDIR(lower->mode))
			return;
	} else if (saved ? file_state_untouched(&saved->after, jail) && saved->after.ctime &&
				   (file_state_is_saved(&saved->after) || search->only_git)
			 : lower && lower->flags & ENTRY_GIT_OBJECT && lower->size == jail->size) {
		return;
	}
	pending_checkpoint_add(search->pending, path);
}

static int visit(void *context, const char *path, const struct file_state *jail,
		 struct error *err UNUSED)
{
	struct unsaved_search *search = context;
	struct overlay *overlay = search->jail_edit->overlay;
	bool is_git = git_path_is_inside(path);

	if ((!is_git && search->only_git && jail->kind != KIND_DIRECTORY) ||
	    text_starts(path, STAGING_PREFIX) || hidden_covers(&overlay->hidden, path) ||
	    checkpoint_leaves_out(&overlay->ignore, path, jail->kind == KIND_DIRECTORY))
		return 0;
	if (is_git || !search->only_git)
		consider(search, path, jail);
	return 1;
}

/* A file that the jail created and then deleted leaves no whiteout, so the walk misses it. */
static int consider_saved(struct unsaved_search *search, const struct table *latest,
			  struct error *err)
{
	table_foreach(entry, latest) {
		struct file_state jail;

		if (table_has(&search->seen, entry->key))
			continue;
		if (overlay_stat(search->jail_edit->overlay, entry->key, &jail, err) < 0)
			return -1;
		consider(search, entry->key, &jail);
	}
	return 0;
}

static int find_unsaved(struct jail_edit *self, struct pending_checkpoint *pending, bool only_git,
			struct error *err)
{
	struct unsaved_search search = { self, .pending = pending, .only_git = only_git };
	int result;

	for (size_t i = 0; i < pending->count; i++)
		table_put(&search.seen, pending->files[i].path, &search);
	result = overlay_walk(self->overlay, "", visit, &search, err);
	if (result == 0)
		result = consider_saved(&search, &self->checkpoints.latest_git, err);
	if (result == 0 && !only_git)
		result = consider_saved(&search, &self->checkpoints.latest, err);
	table_free(&search.seen, NULL);
	return result;
}

int jail_edit_checkpoint(struct jail_edit *self, struct pending_checkpoint *pending,
			 enum unsaved unsaved, const char *label, struct error *err)
{
	const struct session *session = self->jail_fs->session;
	scoped_pending_checkpoint empty = { 0 };
	struct journal_event event = { .type = EVENT_CHECKPOINT };
	int added;

	pending = pending ?: &empty;
	if (unsaved != UNSAVED_NONE && find_unsaved(self, pending, unsaved == UNSAVED_GIT, err) < 0)
		return -1;
	pending->time = clock_now();
	pending->author.line = xstrdup(label);
	/* A file that is about to be replaced is stored whatever its size. */
	array_foreach(struct pending_file, file, pending->files, pending->count) {
		file->is_ignored = checkpoint_leaves_out(&self->overlay->ignore, file->path, false);
		if (pending_file_capture(file, self->jail_fs->view, session->dir, INT64_MAX, err) <
		    0)
			return -1;
	}
	added = checkpoint_writer_add(&self->writer, session->dir, &self->overlay->snapshot,
				      pending, &event.checkpoint, err);
	if (added > 0 && checkpoints_read(&self->checkpoints, session, err) < 0)
		return -1;
	return added <= 0 ? added : self->jail_fs->recorder(session, &event, err);
}

/* The latest writes may have no checkpoint yet, and never get one if the supervisor was killed. */
int jail_edit_save_all(struct jail_edit *self, struct error *err)
{
	return jail_edit_checkpoint(self, NULL, UNSAVED_ALL, LABEL_LATEST, err);
}

int jail_edit_commit(struct jail_edit *self, struct transaction *transaction,
		     struct pending_checkpoint *pending, const char *label, struct error *err)
{
	scoped_json *bases = json_array();
	scoped_table listed = { 0 };
	struct error later;

	for (size_t i = 0; i < pending->count; i++) {
		const struct pending_file *file = &pending->files[i];

		table_put(&listed, file->path, NULL);
		if (file->move)
			json_array_append_new(bases, base_to_json(file->path, &file->move->after));
	}
	for (size_t i = 0; i < transaction->count; i++)
		if (!table_has(&listed, transaction->steps[i]->path))
			pending_checkpoint_add(pending, transaction->steps[i]->path);
	if (transaction_prepare(transaction, self->overlay->workspace, err) < 0)
		return -1;
	if (transaction_run(transaction, err) < 0 ||
	    (json_array_size(bases) && bases_advance(transaction->session_dir, bases, err) < 0)) {
		transaction_roll_back(transaction, &later);
		return -1;
	}
	self->is_written = true;
	return transaction_clean_up(transaction, err) < 0
		       ? -1
		       : jail_edit_checkpoint(self, pending, UNSAVED_NONE, label, err);
}
