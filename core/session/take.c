#include "core/session/take.h"

#include "core/review/export.h"
#include "core/review/marks.h"
#include "core/review/merge.h"
#include "core/session/recovery.h"
#include "core/session/take_secrets.h"
#include "core/session/view.h"
#include "core/store/blob.h"
#include "core/workspace/hidden.h"
#include "core/workspace/mount.h"

/* One of the two sessions. */
struct party {
	const struct session *session;
	const char *name;
	/* As a source. */
	struct review *review;
	struct marks marks;
	/* As a target. */
	struct jail_fs jail_fs;
	struct checkpoint_group group;
	int marks_lock;
	json_t *suspects;
	struct take_secrets secrets;
};

/* What is written to one directory of one session. */
struct end {
	struct party *party;
	struct overlay *overlay;
	struct jail_fs jail_fs;
	struct transaction transaction;
	struct pending_checkpoint pending;
	struct strlist paths, hunks;
};

struct taking {
	struct take *take;
	struct comparison now;
	struct party parties[2];
	struct sync_lock lock;
	struct end *ends; /* Those of A and B for each directory. */
	size_t count;
};

void take_init(struct take *take, const struct comparison *comparison)
{
	*take = (struct take){ 0 };
	for (int side = 0; side < 2; side++)
		memcpy(take->ids[side], comparison->sessions[side]->id, sizeof(take->ids[side]));
}

void take_add(struct take *take, const struct change *change)
{
	scoped_strlist marks = { 0 };
	bool is_chosen = false;

	array_foreach(const struct hunk, hunk, change->hunks, change->hunk_count) {
		strlist_add(&marks, hunk->marks ?: "-");
		is_chosen |= hunk->marks && strpbrk(hunk->marks, SIDE_LETTERS);
	}
	if (!is_chosen)
		return;
	*array_push(take->choices, take->count) = (struct take_choice){
		xstrdup(change->path), { change->old.state, change->new.state }, marks
	};
	marks = (struct strlist){ 0 };
}

static void taking_free(struct taking *self)
{
	array_foreach(struct end, end, self->ends, self->count) {
		transaction_free(&end->transaction);
		pending_checkpoint_free(&end->pending);
		strlist_free(&end->paths);
		strlist_free(&end->hunks);
		workspace_unmount(&end->jail_fs);
	}
	free(self->ends);
	sync_lock_release(&self->lock);
	array_foreach(struct party, party, self->parties, self->parties->session ? 2 : 0) {
		marks_free(&party->marks);
		review_free(party->review);
		json_decref(party->suspects);
		take_secrets_free(&party->secrets);
		close_fd(&party->marks_lock);
		view_close(&party->jail_fs);
	}
	comparison_free(&self->now);
}

static bool takes_from(const struct take_choice *choice, int side)
{
	for (size_t i = 0; i < choice->marks.count; i++)
		if (strchr(choice->marks.items[i], SIDE_LETTERS[side]))
			return true;
	return false;
}

static bool is_target(const struct take *take, int side)
{
	array_foreach(const struct take_choice, choice, take->choices, take->count)
		if (takes_from(choice, !side))
			return true;
	return false;
}

/* The order is that of a revert: the views, the marks, and then the workspace. */
static int lock_all(struct taking *self, struct error *err)
{
	int first = strcmp(self->take->ids[0], self->take->ids[1]) > 0;

	for (int side = 0; side < 2; side++)
		self->parties[side] =
			(struct party){ self->now.sessions[side],
					comparison_name(&self->now, side),
					.jail_fs = JAIL_FS_INIT,
					.marks_lock = -1,
					.suspects = json_array(),
					.secrets = { .source = self->now.sessions[!side],
						     .target = self->now.sessions[side] } };
	for (int i = 0; i < 2; i++) {
		struct party *party = &self->parties[i ^ first];

		if (is_target(self->take, i ^ first) &&
		    (view_open(&party->jail_fs, party->session, err) < 0 ||
		     (party->marks_lock = marks_lock(party->session, err)) < 0))
			return -1;
	}
	return sync_lock_take(&self->lock, self->now.sessions[0], FOR_SYNC, err);
}

static int open_ends(struct taking *self, struct error *err)
{
	for (size_t i = 0; i < 2 * self->now.directory_count; i++) {
		struct end *end = array_push(self->ends, self->count);

		*end = (struct end){ &self->parties[i % 2],
				     &self->now.directories[i / 2].reviews[i % 2]->overlay,
				     .jail_fs = JAIL_FS_INIT };
		if (!end->party->jail_fs.session)
			continue;
		if (workspace_enter(&end->jail_fs, &end->party->jail_fs, end->overlay->session,
				    err) < 0)
			return -1;
		end->jail_fs.group = &end->party->group;
		transaction_init(&end->transaction, end->jail_fs.view, end->overlay->session->dir);
		end->transaction.upper = end->overlay->upper;
	}
	return 0;
}

static bool has_mark(const struct hunk *hunk, size_t first, size_t count, char mark)
{
	for (size_t i = first; i < first + count; i++)
		if (hunk_mark(hunk, i) == mark)
			return true;
	return false;
}

/* Whether these lines of the source's file have a rejected line, or border on a rejected removal.
 */
static bool touches_rejection(const struct change *own, size_t start, size_t count)
{
	array_foreach(const struct hunk, hunk, own->hunks, own->hunk_count) {
		for (size_t i = 0, line = 0; i < hunk->edit_count; i++) {
			const struct edit *edit = &own->edits.items[hunk->first_edit + i];
			size_t length = edit->old_count + edit->new_count;
			size_t slack = !count || !edit->new_count;

			if (edit->new_start < start + count + slack &&
			    start < edit->new_start + edit->new_count + slack &&
			    has_mark(hunk, line, length, 'n'))
				return true;
			line += length;
		}
	}
	return false;
}

static bool rejects_kind(const struct change *own, enum hunk_kind kind)
{
	array_foreach(const struct hunk, hunk, own->hunks, own->hunk_count)
		if (hunk->kind == kind && hunk_is_rejected(hunk))
			return true;
	return false;
}

/* `own` is the source's change against its base, and `change` that of the comparison. */
static bool takes_rejected(const struct change *change, const struct hunk *hunk, int from,
			   const struct change *own)
{
	const struct side *side = from ? &change->new : &change->old;

	if (rejects_kind(own, HUNK_RENAME) || rejects_kind(own, HUNK_WHOLE))
		return true;
	if (hunk->kind == HUNK_MODE)
		return rejects_kind(own, HUNK_MODE);
	/* The line numbers are not those of the source's own file, or a mode comes with the lines.
	 */
	if (hunk->kind == HUNK_WHOLE || side->origin->is_merged || !change->old.state.kind ||
	    !change->new.state.kind)
		return change_has_rejection(own);
	for (size_t i = 0, line = 0; i < hunk->edit_count; i++) {
		const struct edit *edit = &change->edits.items[hunk->first_edit + i];
		size_t length = edit->old_count + edit->new_count;

		if (has_mark(hunk, line, length, SIDE_LETTERS[from]) &&
		    touches_rejection(own, from ? edit->new_start : edit->old_start,
				      from ? edit->new_count : edit->old_count))
			return true;
		line += length;
	}
	return false;
}

/* Sets *own to the source's change of a path, with its flags and marks, or to NULL. */
static int find_own_change(struct change **own, struct party *source, const char *path,
			   struct error *err)
{
	if (!source->review && (review_open(&source->review, source->session, err) < 0 ||
				marks_open(&source->marks, source->review, err) < 0))
		return -1;
	*own = review_find(source->review, path)
		       ?: table_get(&source->marks.rejections.renames, path);
	if (!*own)
		return 0;
	if (review_inspect(source->review, *own, err) < 0 ||
	    marks_attach(&source->marks, *own, err) < 0)
		return -1;
	change_close(*own);
	return 0;
}

/* The target's review finds the other holds by itself, from a file's name and content. */
static void carry_holds(struct end *target, const struct change *own, const struct change *change)
{
	const char *path = change->old.origin->path;
	const struct base before = overlay_base(target->overlay, path);
	struct base after = before;

	after.host_changed = true;
	after.synced = false;
	if (own->flags & FLAG_HOST_CHANGED && !before.host_changed)
		pending_checkpoint_move_base(&target->pending, path, &before, &after);
	if (own->flags & FLAG_AFTER_REJECTION)
		rejections_add_suspect(target->party->suspects, change->path);
}

/* Applies the lines that are taken to the target's side of an open change. */
static void compose(struct merge *out, const struct change *change, int from)
{
	scoped_free struct hunk *hunks = xcalloc(change->hunk_count, sizeof(*hunks));
	scoped_strlist letters = { 0 };
	struct change plan = *change; /* It borrows everything but its hunks. */

	plan.hunks = hunks;
	for (size_t i = 0; i < change->hunk_count; i++) {
		hunks[i] = change->hunks[i];
		strlist_add(&letters, hunks[i].marks);
		for (char *at = letters.items[i]; *at; at++)
			*at = (*at == SIDE_LETTERS[from]) == (from == 1) ? 'y' : 'n';
		hunks[i].marks = letters.items[i];
	}
	merge_find_wanted(out, &plan, false);
}

static int changed_meanwhile(const char *path, struct error *err)
{
	return error_set(err, "%s has changed since it was compared; compare again", path);
}

/* A file without lines is not in memory, but it has the content of one of the sides. */
static int store(struct side *result, const struct change *change, const struct end *target,
		 struct error *err)
{
	struct side side = file_state_same_digest(&result->state, &change->new.state) ? change->new
										      : change->old;
	scoped_fd int fd = -1;

	if (!file_state_has_content(&result->state))
		return 0;
	if (result->text.starts)
		return file_state_store_bytes(&result->state, target->overlay->session->dir,
					      &result->text.bytes, err);
	if (side_open(&side, &fd, target->overlay, change->path, err) < 0 ||
	    (fd >= 0 && blob_store_fd(target->overlay->session->dir, fd, &side.state.digest,
				      &side.state.size, err) < 0))
		return -1;
	return fd >= 0 && file_state_same_digest(&side.state, &result->state)
		       ? 0
		       : changed_meanwhile(change->path, err);
}

static int check_secrets(struct end *target, const struct change *change, int from,
			 const struct merge *merge, struct error *err)
{
	const struct buffer *after = &merge->result.text.bytes;
	struct side side = from ? change->new : change->old;
	scoped_buffer whole = { 0 };
	scoped_fd int fd = -1;

	if (!merge->result.text.starts &&
	    file_state_same_digest(&merge->result.state, &side.state)) {
		const size_t limit = (size_t)MIN(side.state.size, TEXT_SIZE_MAX);
		scoped_free char *start = xcalloc(limit + 1, 1);

		if (side_open(&side, &fd, target->overlay, change->path, err) < 0)
			return -1;
		if (limit && pread(fd, start, limit, 0) != (ssize_t)limit)
			return changed_meanwhile(change->path, err);
		buffer_add(&whole, start, limit);
		after = &whole;
	}
	return take_secrets_check(&target->party->secrets, &merge->host.text.bytes, after, err) < 0
		       ? error_wrap(err, "take %s", change->path)
		       : 0;
}

/* The target's side may include the user's edits, which its jail lacks. They must stay out. */
static int add_step(struct end *target, const struct change *change, int from, bool has_secret,
		    struct error *err)
{
	const struct side *shown = from ? &change->old : &change->new;
	const char *path = shown->origin->path;
	scoped_merge merge = { .host.source = IN_UPPER };
	struct file_state *jail = &merge.host.state, *result = &merge.result.state;
	scoped_fd int fd = -1;

	if (file_state_open(jail, &fd, target->jail_fs.view, path, err) < 0 ||
	    side_read(&merge.host, fd, path, err) < 0)
		return -1;
	if (jail->kind == KIND_DIRECTORY)
		*jail = (struct file_state){ 0 };
	if (!shown->origin->is_merged && !file_state_same(jail, &shown->state))
		return changed_meanwhile(change->path, err);
	compose(&merge, change, from);
	if (merge_sides(&merge, shown, err) < 0)
		return -1;
	if (merge.conflict)
		return error_set(err,
				 "%s lacks your edits of the same part of %s; first run 'fumehood "
				 "sync -s %s'",
				 target->party->name, change->path, target->party->session->id);
	if (file_state_is_file(result))
		result->mode = export_mode_for(result, jail);
	if ((has_secret && check_secrets(target, change, from, &merge, err) < 0) ||
	    store(&merge.result, change, target, err) < 0)
		return -1;
	transaction_add(&target->transaction, path, jail, result);
	strlist_add(&target->paths, change->path);
	return 0;
}

static int plan_side(struct end *ends, const struct change *change, int from, struct error *err)
{
	struct party *source = ends[from].party;
	struct end *target = &ends[!from];
	const char *path = change->old.origin->path;
	struct change *own;

	if (hidden_covers(&target->overlay->hidden, path))
		return error_set(err, "%s is hidden from the jail of %s", change->path,
				 target->party->name);
	if (find_own_change(&own, source, change->path, err) < 0)
		return -1;
	array_foreach(const struct hunk, hunk, change->hunks, change->hunk_count) {
		if (!strchr(hunk->marks, SIDE_LETTERS[from]))
			continue;
		if (own && takes_rejected(change, hunk, from, own))
			return error_set(err,
					 "you rejected that change of %s in %s; to take it, first "
					 "run 'fumehood mark -s %s clear' with its path",
					 change->path, source->name, source->session->id);
		strlist_add(&target->hunks, hunk->id);
	}
	if (own)
		carry_holds(target, own, change);
	return add_step(target, change, from, own && own->flags & FLAG_SECRET, err);
}

static int plan_choice(struct taking *self, const struct take_choice *choice, struct error *err)
{
	const struct change *found = changes_find(self->now.changes, self->now.count, choice->path);
	scoped_change change = { 0 };
	struct end *ends = self->ends;

	if (found && change_open_copy(&change, found, comparison_overlay(&self->now), err) < 0)
		return -1;
	if (!found || !file_state_same(&change.old.state, &choice->sides[0]) ||
	    !file_state_same(&change.new.state, &choice->sides[1]))
		return changed_meanwhile(choice->path, err);
	for (size_t i = 0; i < change.hunk_count; i++)
		change.hunks[i].marks = choice->marks.items[i];
	while (ends->overlay != change.old.origin->overlay)
		ends += 2;
	for (int from = 0; from < 2; from++)
		if (takes_from(choice, from) && plan_side(ends, &change, from, err) < 0)
			return -1;
	return 0;
}

static int write_files(struct take *take, struct end *target, int side, struct error *err)
{
	struct journal_event event = {
		.type = EVENT_TAKE,
		.take = { .from = take->ids[!side], .paths = target->paths, .hunks = target->hunks }
	};
	struct take_event *done = &take->events[side];
	scoped_jail_edit jail_edit = { 0 };
	int result;

	if (jail_edit_begin(&jail_edit, &target->jail_fs, target->overlay, err) < 0 ||
	    jail_edit_save_replaced(&jail_edit, &target->transaction, err) < 0)
		return -1;
	event.take.checkpoint = (int64_t)jail_edit.checkpoints.count;
	jail_edit.event = &event;
	result = jail_edit_commit(&jail_edit, &target->transaction, &target->pending, LABEL_TAKE,
				  err);
	jail_edit.event = NULL;
	if (!jail_edit.is_written)
		return -1;
	if (!done->paths.count)
		done->checkpoint = event.take.checkpoint;
	strlist_extend(&done->paths, &target->paths);
	strlist_extend(&done->hunks, &target->hunks);
	return result;
}

int take_run(struct take *take, struct error *err)
{
	scoped(taking_free) struct taking self = { .take = take };

	if (comparison_open(&self.now, take->ids[0], take->ids[1], err) < 0 ||
	    recovery_prepare(self.now.sessions[0], true, &self.now.notices, err) < 0 ||
	    recovery_prepare(self.now.sessions[1], true, &self.now.notices, err) < 0 ||
	    lock_all(&self, err) < 0 || comparison_scan(&self.now, err) < 0 ||
	    open_ends(&self, err) < 0)
		return error_wrap(err, "nothing was taken");
	array_foreach(const struct take_choice, choice, take->choices, take->count)
		if (plan_choice(&self, choice, err) < 0)
			return error_wrap(err, "nothing was taken");
	array_foreach(const struct party, party, self.parties, 2)
		if (marks_restore_rejections(party->session, party->suspects, err) < 0)
			return error_wrap(err, "nothing was taken");
	for (size_t i = 0; i < self.count; i++)
		if (self.ends[i].paths.count &&
		    write_files(take, &self.ends[i], (int)(i % 2), err) < 0)
			return error_wrap(err, "write to the jail of %s", self.ends[i].party->name);
	return 0;
}

void take_free(struct take *take)
{
	array_foreach(struct take_choice, choice, take->choices, take->count) {
		free(choice->path);
		strlist_free(&choice->marks);
	}
	free(take->choices);
	for (int side = 0; side < 2; side++)
		schema_free(take_event_schema(), &take->events[side]);
}
