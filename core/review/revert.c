#include "core/review/revert.h"

#include "core/review/revert_git.h"
#include "core/review/revert_marks.h"
#include "core/store/blob.h"
#include "core/workspace/sync_state.h"

int revert_begin(struct revert *self, const struct jail_fs *jail_fs, struct error *err)
{
	const struct session *session = jail_fs->session;

	self->jail_fs = jail_fs;
	transaction_init(&self->transaction, jail_fs->view, session->dir);
	if ((self->marks_lock = marks_lock(session, err)) < 0 ||
	    (self->sync_lock = sync_state_lock(session, err)) < 0 ||
	    review_open(&self->review, session, err) < 0)
		return -1;
	self->transaction.upper = self->review->overlay.upper;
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
	return file_state_store_bytes(left, overlay->session->dir, &bytes, err);
}

static int add_steps(struct revert *self, const struct change *change, const struct change *plan,
		     struct error *err)
{
	static const struct file_state absent;
	bool moves_back = has_letter(plan, HUNK_RENAME, 'n');
	struct change rest = { .path = moves_back ? change->from : change->path,
			       .from = moves_back ? NULL : change->from,
			       .old = { change->old.state, .source = change->old.source } };

	if (find_remainder(&rest.new.state, plan, &self->review->overlay, err) < 0 ||
	    revert_carry_acceptances(&self->marks, change, plan, &rest, err) < 0)
		return -1;
	transaction_add(&self->transaction, change->path, &change->new.state,
			moves_back ? &absent : &rest.new.state);
	strlist_add(&self->event.paths, change->path);
	if (moves_back)
		transaction_add(&self->transaction, change->from, &absent, &rest.new.state);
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

static int save_before(struct revert *self, struct jail_edit *jail_edit, struct error *err)
{
	if (jail_edit_save_replaced(jail_edit, &self->transaction, err) < 0)
		return -1;
	self->event.checkpoint = (int64_t)jail_edit->checkpoints.count;
	return 0;
}

static int write_files(struct revert *self, struct jail_edit *jail_edit,
		       const struct strlist *paths, struct error *err)
{
	const struct journal_event event = { .type = EVENT_REVERT, .revert = self->event };
	scoped_pending_checkpoint pending = { 0 };
	int result;

	jail_edit->event = &event;
	result = jail_edit_commit(jail_edit, &self->transaction, &pending, LABEL_REVERT, err);
	jail_edit->event = NULL;
	if (result < 0 || !revert_update_git(self->jail_fs, paths, &self->notices))
		return result;
	return jail_edit_checkpoint(jail_edit, NULL, UNSAVED_GIT, LABEL_REVERT, err);
}

int revert_commit(struct revert *self, struct error *err)
{
	scoped_jail_edit jail_edit = { 0 };
	scoped_strlist paths = { 0 };

	for (size_t i = 0; i < self->transaction.count; i++)
		strlist_add(&paths, self->transaction.steps[i]->path);
	/* The new acceptances are for hunks that do not exist yet, so saving them first is safe. */
	if (rejections_check_current(&self->marks.rejections, err) == 0 &&
	    marks_save(&self->marks, err) == 0 &&
	    jail_edit_begin(&jail_edit, self->jail_fs, &self->review->overlay, err) == 0 &&
	    save_before(self, &jail_edit, err) == 0 &&
	    write_files(self, &jail_edit, &paths, err) == 0)
		return 0;
	if (!jail_edit.is_written)
		return error_wrap(err, "nothing was reverted");
	error_wrap(err, "the files were reverted, but recording that failed");
	return 1;
}

void revert_free(struct revert *self)
{
	marks_free(&self->marks);
	review_free(self->review);
	transaction_free(&self->transaction);
	strlist_free(&self->event.paths);
	strlist_free(&self->event.hunks);
	json_decref(self->event.lines);
	strlist_free(&self->notices);
	close_fd(&self->sync_lock);
	close_fd(&self->marks_lock);
}
