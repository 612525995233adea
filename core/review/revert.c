#include "core/review/revert.h"

#include "core/review/revert_git.h"
#include "core/review/revert_marks.h"
#include "core/store/blob.h"
#include "core/workspace/mount.h"

int revert_begin(struct revert *self, const struct jail_fs *jail_fs, struct error *err)
{
	const struct session *session = jail_fs->session;

	self->jail_fs = jail_fs;
	if ((self->marks_lock = marks_lock(session, err)) < 0 ||
	    sync_lock_take(&self->sync_lock, session, FOR_SYNC, err) < 0 ||
	    review_open(&self->review, session, err) < 0)
		return -1;
	session_foreach_directory(each, session)
		transaction_init(&self->transactions[each->index], -1, each->dir);
	return marks_open(&self->marks, self->review, err);
}

int revert_open_change(struct revert *self, struct change *change, struct error *err)
{
	return review_inspect(self->review, change, err) < 0
		       ? -1
		       : marks_attach(&self->marks, change, err);
}

bool revert_may_be_rejected(const struct marks *marks, const struct change *change)
{
	const struct rejections *all = &marks->rejections;

	return all->count && (!change->ignored || table_has(&all->by_path, change->path) ||
			      table_has(&all->by_path, change_old_path(change)));
}

static int changed_meanwhile(const char *path, struct error *err)
{
	return error_set(err, "%s changed while it was being read; try again", path);
}

/* Stores exactly the content that was compared, as a blob. */
static int store_side(const struct side *side, const struct overlay *overlay, const char *path,
		      struct error *err)
{
	struct side now = { side->state, .source = side->source };
	scoped_fd int fd = -1;

	overlay = overlay_holding(overlay, &path);
	if (side->source == IN_BLOBS || !file_state_has_content(&side->state))
		return 0;
	if (side_open(&now, &fd, overlay, path, err) < 0 ||
	    (fd >= 0 &&
	     blob_store_fd(overlay->session->dir, fd, &now.state.digest, &now.state.size, err) < 0))
		return -1;
	return file_state_same(&now.state, &side->state) ? 0 : changed_meanwhile(path, err);
}

/* Returns 'n' for each line of the hunk that is taken out, and 'y' for each that stays. */
static char *letters_for(const struct hunk *hunk, enum revert_scope scope)
{
	size_t count = MAX(hunk->added + hunk->removed, 1);
	char *letters = xcalloc(count + 1, 1);

	for (size_t i = 0; i < count; i++) {
		bool is_rejected = hunk_mark(hunk, i) == 'n';

		letters[i] = scope == REVERT_ALL || (scope == REVERT_REJECTED && is_rejected) ? 'n'
											      : 'y';
	}
	return letters;
}

/* Whether the hunks of that kind have a line with that letter. */
static bool has_letter(const struct change *plan, enum hunk_kind kind, char letter)
{
	array_foreach(const struct hunk, hunk, plan->hunks, plan->hunk_count)
		if (hunk->kind == kind && strchr(hunk->marks, letter))
			return true;
	return false;
}

/* Finds the file that is left, and stores its content. The plan's marks are from letters_for. */
static int find_remainder(struct file_state *left, const struct change *plan,
			  const struct overlay *overlay, struct error *err)
{
	const struct file_state *old = &plan->old.state, *new = &plan->new.state;
	const char *inner = plan->path;
	int store = overlay_holding(overlay, &inner)->session->dir;
	bool loses_lines = has_letter(plan, HUNK_TEXT, 'n');
	scoped_buffer bytes = { 0 };

	if (has_letter(plan, HUNK_WHOLE, 'n')) {
		*left = *old;
		return store_side(&plan->old, overlay, change_old_path(plan), err);
	}
	if (loses_lines && !old->kind && !has_letter(plan, HUNK_TEXT, 'y')) {
		*left = *old;
		return 0;
	}
	*left = *new;
	if (!new->kind || has_letter(plan, HUNK_MODE, 'n')) {
		left->kind = old->kind;
		left->mode = old->mode;
	}
	if (!loses_lines)
		return store_side(&plan->new, overlay, plan->path, err);
	change_compose(plan, &bytes);
	return file_state_store_bytes(left, store, &bytes, err);
}

static int add_steps(struct revert *self, const struct change *change, const struct change *plan,
		     struct error *err)
{
	static const struct file_state absent;
	const char *path = change->path, *from = change_old_path(change);
	const struct overlay *whole = &self->review->overlay;
	struct transaction *transaction =
		&self->transactions[overlay_holding(whole, &path)->session->index];
	bool moves_back = has_letter(plan, HUNK_RENAME, 'n');
	struct change rest = { .path = moves_back ? change->from : change->path,
			       .from = moves_back ? NULL : change->from,
			       .old = { change->old.state, .source = change->old.source } };

	if (find_remainder(&rest.new.state, plan, whole, err) < 0 ||
	    revert_carry_acceptances(&self->marks, change, plan, &rest, err) < 0)
		return -1;
	overlay_holding(whole, &from);
	transaction_add(transaction, path, &change->new.state,
			moves_back ? &absent : &rest.new.state);
	strlist_add(&self->event.paths, change->path);
	if (moves_back)
		transaction_add(transaction, from, &absent, &rest.new.state);
	return 0;
}

int revert_add(struct revert *self, const struct change *change, const enum revert_scope *scopes,
	       struct error *err)
{
	scoped_free struct hunk *hunks = xcalloc(change->hunk_count + 1, sizeof(*hunks));
	scoped_strlist letters = { 0 };
	struct change plan = *change; /* It borrows everything but its hunks. */
	size_t known = self->event.hunks.count;

	plan.hunks = hunks;
	for (size_t i = 0; i < change->hunk_count; i++) {
		hunks[i] = change->hunks[i];
		strlist_adopt(&letters, letters_for(&hunks[i], scopes[i]));
		hunks[i].marks = letters.items[i];
		if (!hunk_is_rejected(&hunks[i]))
			continue;
		strlist_add(&self->event.hunks, hunks[i].id);
		if (!hunk_is_chosen(&hunks[i]))
			continue;
		if (!self->event.lines)
			self->event.lines = json_object();
		field_set_text(self->event.lines, hunks[i].id, hunks[i].marks);
	}
	return self->event.hunks.count == known ? 0 : add_steps(self, change, &plan, err);
}

/* The revert in one directory. */
struct directory_edit {
	struct jail_fs jail_fs;
	struct jail_edit jail_edit;
	struct transaction *transaction;
	struct pending_checkpoint pending;
	struct strlist
		paths; /* Of the transaction's files, without the directories that it adds. */
};

static int begin_edit(struct directory_edit *edit, struct revert *self,
		      const struct session *directory, struct error *err)
{
	struct review *review =
		directory->parent ? self->review->parts[directory->index - 1] : self->review;

	if (workspace_enter(&edit->jail_fs, self->jail_fs, directory, err) < 0)
		return -1;
	for (size_t i = 0; i < edit->transaction->count; i++)
		strlist_add(&edit->paths, edit->transaction->steps[i]->path);
	edit->jail_fs.group = &self->group;
	edit->transaction->root = edit->jail_fs.view;
	edit->transaction->upper = review->overlay.upper;
	return jail_edit_begin(&edit->jail_edit, &edit->jail_fs, &review->overlay, err);
}

static int save_before(struct revert *self, struct directory_edit *edit, struct error *err)
{
	if (jail_edit_save_replaced(&edit->jail_edit, edit->transaction, err) < 0)
		return -1;
	self->event.checkpoint =
		MAX(self->event.checkpoint, (int64_t)edit->jail_edit.checkpoints.count);
	return 0;
}

/* The event is recorded with the last directory. */
static int write_files(const struct revert *self, struct directory_edit *edits, size_t count,
		       struct error *err)
{
	const struct journal_event event = { .type = EVENT_REVERT, .revert = self->event };
	struct directory_commit changed[PARTS_MAX + 1];
	size_t used = 0;
	int result;

	array_foreach(struct directory_edit, edit, edits, count)
		if (edit->transaction->count)
			changed[used++] =
				(struct directory_commit){ &edit->jail_edit, edit->transaction,
							   &edit->pending };
	if (!used)
		return 0;
	changed[used - 1].jail_edit->event = &event;
	result = jail_edit_commit_all(changed, used, LABEL_REVERT, err);
	changed[used - 1].jail_edit->event = NULL;
	return result;
}

static int update_git(struct revert *self, struct directory_edit *edit, struct error *err)
{
	scoped_strlist notices = { 0 };
	bool has_unstaged = revert_update_git(&edit->jail_fs, &edit->paths, &notices);

	part_add_notices(&self->notices, edit->jail_fs.session, &notices);
	return has_unstaged ? jail_edit_checkpoint(&edit->jail_edit, NULL, UNSAVED_GIT,
						   LABEL_REVERT, err)
			    : 0;
}

/* Every directory is saved before any is changed, so that one checkpoint undoes all of it. */
static int edit_all(struct revert *self, struct directory_edit *edits, size_t count,
		    struct error *err)
{
	/* The new acceptances are for hunks that do not exist yet, so saving them first is safe. */
	if (rejections_check_current(&self->marks.rejections, err) < 0 ||
	    marks_save(&self->marks, err) < 0)
		return -1;
	for (size_t i = 0; i < count; i++) {
		if (begin_edit(&edits[i], self, session_directory(self->jail_fs->session, i), err) <
			    0 ||
		    save_before(self, &edits[i], err) < 0)
			return -1;
	}
	if (write_files(self, edits, count, err) < 0)
		return -1;
	for (size_t i = 0; i < count; i++)
		if (edits[i].paths.count && update_git(self, &edits[i], err) < 0)
			return -1;
	return 0;
}

int revert_commit(struct revert *self, struct error *err)
{
	struct directory_edit edits[PARTS_MAX + 1] = { 0 };
	const size_t count = 1 + self->jail_fs->session->part_count;
	bool has_written = false;
	int result;

	for (size_t i = 0; i < count; i++)
		edits[i] = (struct directory_edit){ JAIL_FS_INIT,
						    .transaction = &self->transactions[i] };
	result = edit_all(self, edits, count, err);
	for (size_t i = 0; i < count; i++) {
		has_written |= edits[i].jail_edit.is_written;
		pending_checkpoint_free(&edits[i].pending);
		strlist_free(&edits[i].paths);
		jail_edit_end(&edits[i].jail_edit);
		workspace_unmount(&edits[i].jail_fs);
	}
	if (result == 0)
		return 0;
	if (!has_written)
		return error_wrap(err, "nothing was reverted");
	error_wrap(err, "the files were reverted, but recording that failed");
	return 1;
}

void revert_free(struct revert *self)
{
	marks_free(&self->marks);
	review_free(self->review);
	for (size_t i = 0; i < ARRAY_SIZE(self->transactions); i++)
		transaction_free(&self->transactions[i]);
	strlist_free(&self->event.paths);
	strlist_free(&self->event.hunks);
	json_decref(self->event.lines);
	strlist_free(&self->notices);
	sync_lock_release(&self->sync_lock);
	close_fd(&self->marks_lock);
}
