#include "core/review/commit_tree.h"

#include <stdio.h>

#include "core/store/blob.h"
#include "core/util/file.h"
#include "core/util/path.h"
#include "core/workspace/text_diff.h"

#define OTHER_FIX "or apply without --commit"

static const struct step *find_step(const struct commit_tree *self, const char *path)
{
	scoped_free char *file = commit_workspace_path(self->session, self->record->top, path);

	return file ? table_get(&self->steps->by_path, file) : NULL;
}

static const char *source_of(const struct commit_tree *self, const char *path)
{
	const char *from = table_get(&self->record->moves, path);

	return from ? from : path;
}

bool commit_tree_is_untouched(const struct commit_tree *self, const char *path)
{
	const struct step *step = find_step(self, path);

	return step && file_state_is_at(&step->after, self->steps->root, step->path);
}

/* Stores the result of a path's step, without reading the working file. */
static int store_result(char out[ENTRY_SIZE], const struct commit_tree *self, const char *path,
			struct error *err)
{
	const char *source = source_of(self, path),
		   *old = entries_get(&self->record->before, source);
	const struct file_state *after = &find_step(self, path)->after;
	const char *mode = after->kind == KIND_SYMLINK	    ? "120000"
			   : after->kind == KIND_EXECUTABLE ? "100755"
							    : "100644";
	scoped_fd int fd = -1;

	*out = '\0';
	if (!file_state_has_content(after))
		return 0;
	/* With core.fileMode off, git's mode need not be the file's. */
	if (*old && after->kind == find_step(self, source)->before.kind)
		mode = old;
	fd = blob_open(self->session->dir, &after->digest, err);
	return fd < 0 ? -1
		      : entry_store(out, self->repo, mode, fd,
				    after->kind == KIND_SYMLINK ? NULL : path, err);
}

static int read_text(struct text *text, const struct commit_tree *self,
		     const struct file_state *state, struct error *err)
{
	scoped_fd int fd = blob_open(self->session->dir, &state->digest, err);

	return fd < 0 ? -1 : text_read(text, fd, err);
}

/* Merges the files as they are checked out, for a filter whose output cannot be merged. */
static int merge_checked_out(char out[ENTRY_SIZE], const struct commit_tree *self, const char *path,
			     const char *head, const char *after, struct error *err)
{
	const char *source = source_of(self, path);
	const struct file_state *old = &find_step(self, source)->before;
	const struct file_state *new = &find_step(self, path)->after;
	scoped_free char *option = xasprintf("--path=%s", source);
	scoped_text base = { 0 }, theirs = { 0 };
	scoped_buffer stored = { 0 }, ours = { 0 }, merged = { 0 };
	scoped_fd int fd = -1;
	int result;

	if (!file_state_is_file(old) || !file_state_is_file(new) || !text_starts(head, "100") ||
	    !text_starts(after, "100"))
		return 0;
	if ((result = read_text(&base, self, old, err)) <= 0 ||
	    (result = read_text(&theirs, self, new, err)) <= 0)
		return result;
	if (repo_run(self->repo, GIT("cat-file", "blob", repo_entry_id(head)), NULL, &stored, err) <
		    0 ||
	    repo_run(self->repo, GIT("cat-file", "--filters", option, repo_entry_id(head)), NULL,
		     &ours, err) < 0)
		return -1;
	if (strlen(buffer_text(&ours)) != ours.length)
		return 0;
	if ((result = text_merge(&merged, &base.bytes, &ours, &theirs.bytes, FAVOUR_NONE, err)) <=
	    0)
		return result;
	fd = file_from_bytes(buffer_text(&merged), merged.length);
	return entry_store(out, self->repo, old->kind == new->kind ? head : after, fd,
			   buffer_equal(&stored, &ours) ? NULL : path, err);
}

/* Applies to HEAD's entry the step that led to `after`. */
static int separate(char out[ENTRY_SIZE], const struct commit_tree *self, const char *path,
		    const struct table *head, const char *after, bool is_step_result,
		    struct error *err)
{
	const char *source = source_of(self, path);
	const char *before = entries_get(&self->record->before, source);
	const char *committed = entries_get(head, source);
	int is_clean;

	/* The user may have committed the move since the export. */
	if (!*committed)
		committed = entries_get(head, path);
	is_clean = entry_merge(out, self->repo, before, committed, after, err);
	if (!is_clean && is_step_result)
		is_clean = merge_checked_out(out, self, path, committed, after, err);
	if (is_clean)
		return is_clean;
	if (!*committed)
		return error_set(err,
				 "%s has never been committed, so the changes to it cannot be "
				 "committed alone; commit it first, " OTHER_FIX,
				 source);
	return error_set(err,
			 "the changes to %s cannot be separated from your uncommitted work in it; "
			 "commit that work first, " OTHER_FIX,
			 source);
}

static void list_moved_away(struct table *out, const struct commit_record *record)
{
	table_foreach(move, &record->moves)
		table_put(out, move->value, NULL);
}

/* Git refuses to look at a path whose directory is still a symlink. */
static bool is_beyond_symlink(const struct commit_tree *self, const char *file)
{
	scoped_fd int parent = file_open_parent(self->steps->root, file);

	return parent < 0 && errno != ENOENT;
}

static int check_not_ignored(const struct commit_tree *self, const struct table *head,
			     struct error *err)
{
	scoped_buffer names = { 0 }, ignored = { 0 };
	int is_ignored;

	table_foreach(item, &self->record->before) {
		const struct step *step = find_step(self, item->key);

		if (table_has(head, source_of(self, item->key)) ||
		    !file_state_has_content(&step->after) || is_beyond_symlink(self, step->path))
			continue;
		buffer_printf(&names, "./%s", item->key);
		buffer_add_byte(&names, '\0');
	}
	if (!names.length)
		return 0;
	is_ignored = repo_ask_about(self->repo, GIT("check-ignore", "--no-index", "-z", "--stdin"),
				    &names, &ignored, err);
	if (is_ignored <= 0)
		return is_ignored;
	return error_set(err, "git ignores %s; leave it out, change your ignore rules, " OTHER_FIX,
			 buffer_text(&ignored) + strlen("./"));
}

static char *repository_path(const struct commit_tree *self, const char *file)
{
	scoped_free char *absolute = path_join(self->session->workspace, file);

	return xstrdup(path_beneath(absolute, self->record->top));
}

static int record_paths(const struct commit_tree *self, const struct strlist *files,
			const struct table *head, struct error *err)
{
	scoped_free char *scratch = commit_scratch_path(self->session, "files");
	scoped_owning_table working = { 0 };
	scoped_strlist paths = { 0 };

	for (size_t i = 0; i < self->steps->count; i++) {
		const struct step *step = self->steps->steps[i];
		char *path = repository_path(self, step->path);

		strlist_adopt(&paths, path);
		if (step->moved_from && table_has(&self->steps->by_path, step->moved_from))
			table_put(&self->record->moves, path,
				  repository_path(self, step->moved_from));
	}
	for (size_t i = 0; i < files->count; i++)
		if (!table_has(&self->steps->by_path, files->items[i]))
			strlist_adopt(&paths, repository_path(self, files->items[i]));
	if (entries_of_files(&working, self->repo, &paths, head, scratch, err) < 0)
		return -1;
	for (size_t i = 0; i < paths.count; i++) {
		const char *path = paths.items[i], *entry = entries_get(&working, path);

		if (i < self->steps->count)
			entries_put(&self->record->before, path, entry);
		else if (!text_equal(entry, entries_get(head, path)))
			return error_set(err,
					 "your uncommitted work in %s already has these changes; "
					 "commit that work first, " OTHER_FIX,
					 path);
	}
	return 0;
}

int commit_tree_plan(const struct commit_tree *self, const struct strlist *paths, struct error *err)
{
	const struct commit_record *record = self->record;
	scoped_owning_table head = { 0 }, staged = { 0 }, changes = { 0 };
	scoped_table moved_away = { 0 };
	scoped_strlist overlaps = { 0 };
	bool changes_head = false;

	if (entries_of_commit(&head, self->repo, self->head, err) < 0 ||
	    record_paths(self, paths, &head, err) < 0 || check_not_ignored(self, &head, err) < 0 ||
	    repo_diff(&staged, self->repo, self->head, NULL, err) < 0)
		return -1;
	list_moved_away(&moved_away, record);
	table_foreach(item, &record->before) {
		const char *path = item->key, *source = source_of(self, path);
		struct tree_change *change;
		char after[ENTRY_SIZE];

		/* Most files have none of the user's work, and need no process of their own. */
		if (!table_has(&staged, source) &&
		    text_equal(entries_get(&record->before, source), entries_get(&head, source))) {
			changes_head = true;
			continue;
		}
		table_put(&changes, path, change = xcalloc(1, sizeof(*change)));
		snprintf(change->before, sizeof(change->before), "%s", entries_get(&head, path));
		if (!table_has(&moved_away, path) &&
		    (store_result(after, self, path, err) < 0 ||
		     separate(change->after, self, path, &head, after, true, err) < 0))
			return -1;
		changes_head |= !text_equal(change->before, change->after);
	}
	if (index_follow(self->repo, &changes, &record->moves, true, &overlaps, err) < 0)
		return -1;
	if (overlaps.count)
		return error_set(err,
				 "the changes to %s overlap what you have staged in it; commit or "
				 "unstage that first, " OTHER_FIX,
				 overlaps.items[0]);
	return changes_head ? 0
			    : error_set(err, "HEAD already has these changes, so there would be "
					     "nothing to commit; apply without --commit");
}

/* With core.fileMode off, git would not see that the export has changed the executable bit. */
static void keep_applied_mode(char entry[ENTRY_SIZE], const struct commit_tree *self,
			      const char *path)
{
	const struct file_state *old = &find_step(self, source_of(self, path))->before;
	const struct file_state *new = &find_step(self, path)->after;

	if (text_starts(entry, "100") && file_state_is_file(new) && old->kind != new->kind)
		memcpy(entry, new->kind == KIND_EXECUTABLE ? "100755" : "100644",
		       sizeof("100644") - 1);
}

int commit_tree_build(const struct commit_tree *self, bool with_edits, struct table *entries,
		      struct strlist *untouched, struct error *err)
{
	scoped_free char *scratch = commit_scratch_path(self->session, "files");
	scoped_owning_table head = { 0 }, working = { 0 };
	scoped_table moved_away = { 0 };
	scoped_strlist paths = { 0 };

	table_foreach(item, &self->record->before)
		strlist_add(&paths, item->key);
	if (entries_of_commit(&head, self->repo, self->head, err) < 0 ||
	    entries_of_files(&working, self->repo, &paths, &head, scratch, err) < 0)
		return -1;
	list_moved_away(&moved_away, self->record);
	for (size_t i = 0; i < paths.count; i++) {
		const char *path = paths.items[i];
		/* This follows git's reading of the file, so that no edit in between is missed. */
		bool is_untouched = commit_tree_is_untouched(self, path);
		char after[ENTRY_SIZE], entry[ENTRY_SIZE] = "";

		if (is_untouched)
			strlist_add(untouched, path);
		if (is_untouched || with_edits)
			snprintf(after, sizeof(after), "%s", entries_get(&working, path));
		else if (store_result(after, self, path, err) < 0)
			return -1;
		if (is_untouched)
			keep_applied_mode(after, self, path);
		if (!table_has(&moved_away, path) &&
		    separate(entry, self, path, &head, after, is_untouched || !with_edits, err) < 0)
			return -1;
		if (!text_equal(entry, entries_get(&head, path)))
			entries_put(entries, path, entry);
	}
	return 0;
}
