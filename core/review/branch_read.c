/* Reads the changes, flags and messages of the commits that branch.c has fetched and listed. */
#include "core/review/branch.h"

#include "core/git/objects.h"
#include "core/review/flags.h"
#include "core/review/marks.h"
#include "core/review/renames.h"
#include "core/store/blob.h"
#include "core/util/path.h"
#include "core/util/progress.h"

#define MESSAGE_MAX (1 << 20)

/*
 * Reduces a merge commit's diff to what it does beyond joining its parents. Changes taken
 * unmodified from the second parent are left out, and changes of that parent that it drops are
 * added.
 */
static int narrow_merge(struct table *changes, const struct repo *repo, char *const ids[3],
			struct error *err)
{
	scoped_free char *base = repo_ask_line(repo, GIT("merge-base", ids[1], ids[2]), err);
	scoped_owning_table by_first = { 0 }, by_second = { 0 }, from_second = { 0 };

	if (!base || repo_diff(&by_first, repo, base, ids[1], err) < 0 ||
	    repo_diff(&by_second, repo, base, ids[2], err) < 0 ||
	    repo_diff(&from_second, repo, ids[2], ids[0], err) < 0)
		return -1;
	table_foreach(entry, &by_second) {
		if (!table_has(&from_second, entry->key) && !table_has(&by_first, entry->key))
			free(table_remove(changes, entry->key));
		else if (table_has(&from_second, entry->key) && !table_has(changes, entry->key))
			table_put(changes, entry->key, table_remove(&from_second, entry->key));
	}
	return 0;
}

static bool has_blob(const char *entry)
{
	return *entry && !text_starts(entry, MODE_GITLINK);
}

/* `cat-file --batch` prints "ID blob SIZE\n", the content, and a newline. */
static int take_side(struct branch *self, struct side *side, const char *entry,
		     struct buffer *batch, size_t *at, struct error *err)
{
	const char *header = has_blob(entry) ? repo_next_field(batch, at, '\n') : NULL;
	const char *size_text = header ? strstr(header, " blob ") : NULL,
		   *content = batch->data + *at;
	uint64_t size;

	if (!has_blob(entry))
		return 0;
	if (!size_text || !text_number(size_text + strlen(" blob "), batch->length - *at, &size))
		return error_set(err, "the repository lacks %s", entry);
	*at += size + 1;
	side->state = (struct file_state){ file_kind_from_git(entry), .size = (off_t)size };
	if (size > strlen(LFS_POINTER) + HASH_LENGTH && text_starts(content, LFS_POINTER))
		strlist_adopt(&self->large_files,
			      xstrndup(content + strlen(LFS_POINTER), HASH_LENGTH));
	return blob_store(self->review->overlay.session->dir, content, size, &side->state.digest,
			  err);
}

/*
 * The user's edits stay with a renamed file, so renames are detected first, on copies of the
 * changes.
 */
static int find_undone_edits(struct branch_commit *commit, struct undone_edits *undone,
			     struct error *err)
{
	scoped_free struct change *copies = xcalloc(commit->count + 1, sizeof(*copies));
	const struct session *directory = undone->overlay->session;
	struct review paired = { *undone->overlay, copies, commit->count, .is_past = true };

	for (size_t i = 0; i < commit->count; i++) {
		copies[i] = commit->changes[i];
		copies[i].path += directory->prefix ? strlen(directory->prefix) + 1 : 0;
	}
	if (renames_find(&paired, err) < 0)
		return -1;
	array_foreach(const struct change, change, copies, paired.count) {
		scoped_free char *path = part_path(directory, change_old_path(change));
		int is_revert = undone_edits_check(undone, change, err);

		if (is_revert < 0)
			return -1;
		changes_find(commit->changes, commit->count, path)->base.host_changed = is_revert;
	}
	return 0;
}

static int inspect_all(struct branch *self, size_t first, size_t end, struct error *err)
{
	const struct overlay *overlay = &self->review->overlay;
	scoped(undone_edits_free) struct undone_edits undone = { .are_commits = true };
	scoped_strlist paths = { 0 };

	for (size_t i = first; i < end; i++)
		for (size_t j = 0; j < self->commits[i].count; j++) {
			const char *path = self->commits[i].changes[j].path;

			overlay_holding(overlay, &path);
			strlist_add(&paths, path);
		}
	review_load_committed(self->review, self->repository, &undone, &paths);
	for (size_t i = first; i < end; i++) {
		if (find_undone_edits(&self->commits[i], &undone, err) < 0)
			return -1;
		array_foreach(struct change, change, self->commits[i].changes,
			      self->commits[i].count) {
			change->base.host_changed |=
				overlay_base(overlay, change->path).host_changed;
			if (change_open(change, overlay, err) < 0 ||
			    flagger_check(&self->review->flagger, change, overlay, err) < 0)
				return -1;
			change_close(change);
		}
	}
	return 0;
}

static int read_changes(struct branch *self, struct branch_commit *commit,
			const struct table *changes, struct error *err)
{
	scoped_buffer wanted = { 0 }, batch = { 0 };
	scoped_strlist paths = { 0 };
	size_t at = 0;

	table_foreach(entry, changes)
		strlist_add(&paths, entry->key);
	strlist_sort(&paths);
	for (size_t i = 0; i < 2 * paths.count; i++) {
		const struct tree_change *both = table_get(changes, paths.items[i / 2]);
		const char *entry = i % 2 ? both->after : both->before;

		if (has_blob(entry))
			buffer_printf(&wanted, "%s\n", repo_entry_id(entry));
	}
	if (repo_run(&self->quarantine, GIT("cat-file", "--batch"), &wanted, &batch, err) < 0)
		return -1;
	for (size_t i = 0; i < paths.count; i++) {
		const struct tree_change *both = table_get(changes, paths.items[i]);
		scoped_free char *path = path_join(self->repository, paths.items[i]);
		struct change *change;

		if (text_starts(both->after, MODE_GITLINK) ||
		    text_starts(both->before, MODE_GITLINK))
			strlist_adopt(&commit->submodules,
				      xasprintf("%s %s", path,
						text_starts(both->after, MODE_GITLINK)
							? repo_entry_id(both->after)
							: "removed"));
		if (!has_blob(both->before) && !has_blob(both->after))
			continue;
		change = array_push(commit->changes, commit->count);
		change->path = xstrdup(path);
		if (take_side(self, &change->old, both->before, &batch, &at, err) < 0 ||
		    take_side(self, &change->new, both->after, &batch, &at, err) < 0)
			return -1;
	}
	return 0;
}

static int read_commit(struct branch *self, struct branch_commit *commit, struct error *err)
{
	const struct strlist *parents = &commit->parents;
	char *const ids[3] = { commit->id, parents->count ? parents->items[0] : "",
			       parents->count ? parents->items[1] : NULL };
	scoped_owning_table changes = { 0 };

	if (repo_diff(&changes, &self->quarantine, ids[1], commit->id, err) < 0 ||
	    (parents->count == 2 && narrow_merge(&changes, &self->quarantine, ids, err) < 0))
		return -1;
	return read_changes(self, commit, &changes, err);
}

static int read_range(struct branch *self, size_t first, size_t end, struct error *err)
{
	for (size_t i = first; i < end; i++) {
		progress_report("reading commits", i, self->count);
		if (read_commit(self, &self->commits[i], err) < 0)
			return -1;
	}
	return inspect_all(self, first, end, err);
}

/* Every commit is read, since a secret that a later one removes is still in the history. */
int branch_open(struct branch *self, struct review *review, struct work *work, const char *from,
		const char *name, struct error *err)
{
	return branch_list(self, review, work, from, name, err) < 0
		       ? -1
		       : read_range(self, 0, self->count, err);
}

unsigned int branch_commit_flags(const struct branch_commit *commit)
{
	unsigned int flags = 0;

	for (size_t i = 0; i < commit->count; i++)
		flags |= commit->changes[i].flags;
	return flags;
}

int branch_check_rejections(const struct branch *branch, size_t first, size_t end,
			    struct error *err)
{
	scoped_marks marks = { 0 };
	const char *path;
	int is_rejected;

	if (marks_open(&marks, branch->review, err) < 0)
		return -1;
	if (!marks.rejections.count)
		return 0;
	is_rejected = marks_attach_all(&marks, err);
	for (size_t i = first; is_rejected == 0 && i < end; i++) {
		const struct branch_commit *commit = &branch->commits[i];

		for (size_t j = 0; is_rejected == 0 && j < commit->count; j++)
			if ((is_rejected = marks_reject_other(&marks, &commit->changes[j],
							      OF_COMMIT, &path, err)) > 0)
				error_set(
					err,
					"commit %.10s has a change to %s that you rejected, so no "
					"branch was made; apply the files instead, or take it out "
					"of the commits, or run 'fumehood mark clear %s'",
					commit->id, commit->changes[j].path, path);
	}
	marks_detach(branch->review);
	return is_rejected;
}

static int read_message(const struct branch *self, struct branch_commit *commit, struct error *err)
{
	scoped_buffer text = { 0 };

	if (repo_run(&self->quarantine,
		     GIT("rev-list", "-1", "--no-commit-header", "--encoding=UTF-8", "--format=%B",
			 commit->id, "--"),
		     NULL, &text, err) < 0)
		return -1;
	while (text.length && text.data[text.length - 1] == '\n')
		buffer_truncate(&text, text.length - 1);
	if (text.length > MESSAGE_MAX) {
		size_t rest = text.length - MESSAGE_MAX;

		buffer_truncate(&text, MESSAGE_MAX);
		buffer_printf(&text, "\n[%zu more bytes are left out]", rest);
	}
	commit->message = buffer_take(&text);
	return 0;
}

/* Joins the two halves of each rename, which keeps the flags of both. */
static int join_renames(struct branch_commit *commit, const struct overlay *overlay,
			struct error *err)
{
	scoped_free struct change *copies = xcalloc(commit->count + 1, sizeof(*copies));
	struct review paired = { *overlay, copies, commit->count, .is_past = true };
	struct change *joined = NULL;
	size_t count = 0;
	int result;

	for (size_t i = 0; i < commit->count; i++)
		copies[i] = commit->changes[i];
	result = renames_find(&paired, err);
	if (result < 0 || paired.count == commit->count)
		return result;
	for (size_t i = 0; i < paired.count && result == 0; i++) {
		struct change *change = array_push(joined, count);
		const struct change *new =
			changes_find(commit->changes, commit->count, copies[i].path);
		const struct change *old =
			changes_find(commit->changes, commit->count, change_old_path(&copies[i]));

		result = change_open_copy(change, &copies[i], overlay, err);
		change->flags = old->flags | new->flags;
		change->secret = xstrdup_or_null(new->secret);
		change_close(change);
	}
	changes_free(commit->changes, commit->count);
	commit->changes = joined;
	commit->count = count;
	return result;
}

int branch_read(struct branch *self, size_t first, size_t count, struct error *err)
{
	size_t end = MIN(first + count, self->count);

	if (read_range(self, first, end, err) < 0 ||
	    branch_check_rejections(self, first, end, err) < 0)
		return -1;
	for (size_t i = first; i < end; i++)
		if (read_message(self, &self->commits[i], err) < 0 ||
		    join_renames(&self->commits[i], &self->review->overlay, err) < 0)
			return -1;
	return 0;
}
