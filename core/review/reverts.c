#include "core/review/reverts.h"

#include "core/review/committed.h"
#include "core/review/merge.h"
#include "core/workspace/text_diff.h"

#define NAMES_MAX 16

struct user_edit {
	const char *path;
	struct base before, after;
};

/* What the user has done to a file, under each name that it has had. */
struct user_history {
	struct reverts *reverts;
	const char *names[NAMES_MAX]; /* Newest first. */
	size_t name_count;
	struct user_edit *edits;
	size_t count;
	bool exists;	     /* The user's last edit was not a deletion. */
	struct table undone; /* The keys of the change's lines that revert one of those edits. */
};

static void user_history_free(struct user_history *edited)
{
	free(edited->edits);
	table_free(&edited->undone, NULL);
}

static void add_edit(struct user_history *edited, const char *path, const struct base *before,
		     const struct base *after)
{
	const struct base snapshots = overlay_snapshot_base(edited->reverts->overlay, path);

	*array_push(edited->edits, edited->count) =
		(struct user_edit){ path, before->source == BASE_IN_SNAPSHOT ? snapshots : *before,
				    after->source == BASE_IN_SNAPSHOT ? snapshots : *after };
	if (edited->edits[0].path == path)
		edited->exists =
			file_state_has_content(&edited->edits[edited->count - 1].after.state);
}

static void collect_user_edits(struct user_history *edited, const char *path)
{
	while (path && edited->name_count < NAMES_MAX) {
		const struct base_history *history =
			bases_get(&edited->reverts->overlay->bases, path);
		const struct committed_file *committed =
			table_get(&edited->reverts->committed, path);

		edited->names[edited->name_count++] = path;
		for (size_t i = 0; committed && i < committed->edit_count; i++)
			add_edit(edited, path, &committed->edits[i].before,
				 &committed->edits[i].after);
		for (size_t i = 0; history && i < history->user_edit_count; i++)
			add_edit(edited, path, &history->user_edits[i].before,
				 &history->user_edits[i].after);
		path = history ? history->renamed_from : NULL;
	}
}

/* A deleted file counts as restored if at least half of its lines are back. */
static int keeps_half(const struct text *earlier, const struct text *later, struct error *err)
{
	scoped_edits edits = { 0 };
	size_t removed = 0;

	if (text_diff(&edits, earlier, later, err) < 0)
		return -1;
	for (size_t i = 0; i < edits.count; i++)
		removed += edits.items[i].old_count;
	return earlier->count && 2 * removed <= earlier->count;
}

static int reverts_to(const struct change *change, const struct overlay *overlay, const char *path,
		      struct base earlier, struct error *err)
{
	const struct file_state *old = &change->old.state, *new = &change->new.state;
	scoped_text text = { 0 };
	int is_text;

	if (!file_state_has_content(&earlier.state))
		return 0;
	if (overlay_hash_base(overlay, path, &earlier, err) < 0)
		return err->code == ESTALE ? 0 : -1;
	if (file_state_same(&earlier.state, old) || file_state_same(&earlier.state, new))
		return !file_state_same(&earlier.state, old);
	if (change->whole)
		return 0;
	if ((is_text = overlay_read_base(&text, overlay, path, &earlier, err)) <= 0)
		return is_text;
	return old->kind ? text_reverts_edit(&text, &change->old.text, &change->new.text, err)
			 : keeps_half(&text, &change->new.text, err);
}

/* The key of a line is its text after the sign that a patch would give it. */
static void add_key(struct table *out, char sign, const struct text *text, size_t line)
{
	size_t length;
	const char *start = text_lines(text, line, 1, &length);
	scoped_free char *key = xasprintf("%c%.*s", sign, (int)length, start);

	table_put(out, key, NULL);
}

static void add_keys(struct table *out, const struct edits *edits, const struct text *old,
		     const struct text *new, const char signs[2])
{
	array_foreach(const struct edit, edit, edits->items, edits->count) {
		for (size_t i = 0; i < edit->old_count; i++)
			add_key(out, signs[0], old, edit->old_start + i);
		for (size_t i = 0; i < edit->new_count; i++)
			add_key(out, signs[1], new, edit->new_start + i);
	}
}

/* Adds no keys if either side is binary. */
static int add_keys_between(struct table *out, const struct overlay *overlay,
			    const struct user_edit *edit, const char signs[2], struct error *err)
{
	scoped_text old = { 0 }, new = { 0 };
	scoped_edits edits = { 0 };
	int is_text = overlay_read_base(&old, overlay, edit->path, &edit->before, err);

	if (is_text > 0)
		is_text = overlay_read_base(&new, overlay, edit->path, &edit->after, err);
	if (is_text < 0 || (is_text && text_diff(&edits, &old, &new, err) < 0))
		return -1;
	add_keys(out, &edits, &old, &new, signs);
	return 0;
}

/*
 * Returns 1 if the change reverts lines that the user wrote, or if there are no lines to compare.
 * Removing lines that the jail wrote, and that the user only applied, does not count.
 */
static int undoes_user_lines(struct user_history *edited, const struct change *change,
			     struct error *err)
{
	scoped_table changed = { 0 };
	bool is_unknown = !change->edits.count;

	add_keys(&changed, &change->edits, &change->old.text, &change->new.text, "-+");
	for (size_t i = 0; i < edited->count; i++) {
		scoped_table reversed = { 0 };

		if (add_keys_between(&reversed, edited->reverts->overlay, &edited->edits[i], "+-",
				     err) < 0)
			return -1;
		is_unknown |= !reversed.count;
		table_foreach(entry, &reversed)
			if (table_has(&changed, entry->key))
				table_put(&edited->undone, entry->key, edited);
	}
	return is_unknown || edited->undone.count;
}

static int reverts_to_any(const struct user_history *edited, const struct change *change,
			  struct error *err)
{
	const struct overlay *overlay = edited->reverts->overlay;
	int result = 0;

	for (size_t i = 0; !result && i < edited->count; i++) {
		const struct user_edit *edit = &edited->edits[i];
		const struct base previous = i && edit[-1].path == edit->path
						     ? edit[-1].after
						     : overlay_snapshot_base(overlay, edit->path);

		/* A rewind or an export can come between one edit and the next. */
		if (!file_state_same(&previous.state, &edit->before.state))
			result = reverts_to(change, overlay, edit->path, previous, err);
		if (!result)
			result = reverts_to(change, overlay, edit->path, edit->before, err);
	}
	return result;
}

/* Whether this checkpoint is the last to have undone some of the lines, and did so by a revert. */
static int reverts_in_checkpoint(struct user_history *edited, const struct saved_file *file,
				 bool is_renamed, struct error *err)
{
	scoped_change step = { xstrdup(file->path), .old.state = file->before,
			       .new.state = file->after };
	scoped_table keys = { 0 };
	bool has_undone = false;

	if (!file_state_is_saved(&file->before) || !file_state_is_saved(&file->after))
		return 0;
	if (change_open(&step, edited->reverts->overlay, err) < 0)
		return -1;
	add_keys(&keys, &step.edits, &step.old.text, &step.new.text, "-+");
	table_foreach(entry, &keys)
		has_undone |= table_remove(&edited->undone, entry->key) != NULL;
	if (!has_undone)
		return 0;
	return file->after.kind ? reverts_to_any(edited, &step, err) : !is_renamed;
}

/*
 * New lines at the place of a revert make it look like a normal edit, so checkpoints are searched
 * too.
 */
static int reverted_earlier(struct user_history *edited, const struct change *change,
			    struct error *err)
{
	struct checkpoints *checkpoints = &edited->reverts->checkpoints;
	int result = 0;

	if (checkpoints_read(checkpoints, edited->reverts->overlay->session, err) < 0)
		return -1;
	for (size_t i = !change->from; i <= edited->name_count; i++)
		for (const struct saved_file *file = checkpoints_latest(
			     checkpoints, i ? edited->names[i - 1] : change->path);
		     file && !result && edited->undone.count; file = file->previous)
			result = reverts_in_checkpoint(edited, file, change->from, err);
	return result;
}

static int undoes_edit(struct user_history *edited, const struct change *change, struct error *err)
{
	int result;

	/* Deleting a file takes all of the user's edits with it. */
	if (!edited->count || !change->new.state.kind)
		return edited->count && edited->exists;
	if ((result = undoes_user_lines(edited, change, err)) <= 0 ||
	    (result = reverts_to_any(edited, change, err)) != 0)
		return result;
	return reverted_earlier(edited, change, err);
}

/* `effect` is what an export would do to the workspace's file. */
static int repeats_commit(const struct change *effect, const struct table *changed,
			  const struct overlay *overlay, const struct base_move *commit,
			  struct error *err)
{
	const struct user_edit edit = { effect->path, commit->before, commit->after };
	scoped_table keys = { 0 };

	if (!changed->count || !effect->new.state.kind)
		return file_state_same(&commit->after.state, &effect->new.state);
	if (add_keys_between(&keys, overlay, &edit, "-+", err) < 0)
		return -1;
	table_foreach(entry, &keys)
		if (table_has(changed, entry->key))
			return reverts_to(effect, overlay, effect->path, commit->after, err);
	return 0;
}

/*
 * The user may merge or cherry-pick the jail's work and then remove part of it, all between two
 * syncs. Only their commits show that.
 */
static int was_reverted_in_commit(const struct change *change, const struct merge *merge,
				  const struct overlay *overlay,
				  const struct committed_file *committed, struct error *err)
{
	scoped_change effect = { xstrdup(change->path), .old.state = merge->host.state,
				 .new.state = merge->result.state, .whole = change->whole };
	scoped_table changed = { 0 };
	int result = 0;

	text_set(&effect.old.text, &merge->host.bytes);
	text_set(&effect.new.text, &merge->result.bytes);
	if (!effect.whole && text_diff(&effect.edits, &effect.old.text, &effect.new.text, err) < 0)
		return -1;
	add_keys(&changed, &effect.edits, &effect.old.text, &effect.new.text, "-+");
	for (size_t i = 0; !result && i < committed->commit_count; i++)
		result = repeats_commit(&effect, &changed, overlay, &committed->commits[i], err);
	return result;
}

int reverts_check(struct reverts *self, const struct change *change, struct error *err)
{
	const struct committed_file *committed = table_get(&self->committed, change->path);
	scoped_change opened = { xstrdup(change->path),
				 xstrdup_or_null(change->from),
				 { change->old.state, .source = change->old.source },
				 { change->new.state, .source = change->new.source },
				 .guessed = change->guessed };
	scoped_merge merge = { 0 };
	scoped(user_history_free) struct user_history edited = { .reverts = self };
	bool is_applied; /* The workspace has the change already. */
	int result;

	collect_user_edits(&edited, change_old_path(change));
	if (!edited.count && !committed)
		return 0;
	if (change_open(&opened, self->overlay, err) < 0 ||
	    merge_change(&merge, &opened, self->overlay, true, FAVOUR_NONE, err) < 0)
		return -1;
	is_applied = !merge.conflict && !change->from &&
		     file_state_same(&merge.host.state, &merge.result.state);
	/* A sync removes such a change from the jail's files, but never from its commits. */
	if (is_applied && self->are_commits)
		return 0;
	if ((result = undoes_edit(&edited, &opened, err)) != 0 || merge.conflict || is_applied ||
	    !committed || !committed->commit_count)
		return result;
	return was_reverted_in_commit(&opened, &merge, self->overlay, committed, err);
}

void reverts_free(struct reverts *self)
{
	committed_free(&self->committed);
	checkpoints_free(&self->checkpoints);
}
