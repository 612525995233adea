#include "core/review/undone_edits.h"

#include "core/git/objects.h"
#include "core/review/merge.h"
#include "core/store/blob.h"
#include "core/util/path.h"
#include "core/workspace/mount.h"
#include "core/workspace/sync_state.h"
#include "core/workspace/text_diff.h"

#define PATHSPECS_MAX 200 /* Past that, git lists every path. */
#define NAMES_MAX 16	  /* Of one file. */

/* Edits that no sync has recorded. Their contents are stored as the session's blobs. */
struct committed_file {
	/*
	 * The user's edits that are in the base: those that were uncommitted at the start, and
	 * those of commits that the jail's HEAD lacks.
	 */
	struct base_move *edits;
	size_t edit_count;
	/* The changes in the user's commits since the session started. */
	struct base_move *commits;
	size_t commit_count;
};

enum edit_origin {
	ORIGIN_UNCOMMITTED, /* From the session's first HEAD to the working tree. */
	ORIGIN_LEFT_BEHIND, /* From the merge base of the jail's HEAD to the last synced commit. */
	ORIGIN_COMMIT,
};

struct history_entry {
	char *path;
	struct tree_change change;
	enum edit_origin origin;
};

struct git_history {
	const struct overlay *overlay;
	const struct followed_repo *followed;
	struct repo host;
	struct table wanted; /* Paths within the repository. */
	struct history_entry *found;
	size_t count;
	enum edit_origin listing; /* What note_change is being called for. */
	struct table contents;	  /* Of struct file_state, by object id. */
};

static void git_history_free(struct git_history *self)
{
	for (size_t i = 0; i < self->count; i++)
		free(self->found[i].path);
	free(self->found);
	repo_free(&self->host);
	table_free(&self->wanted, NULL);
	table_free(&self->contents, free);
}

static void note_change(void *context, const char *path, const struct tree_change *change)
{
	struct git_history *self = context;

	if (table_has(&self->wanted, path))
		*array_push(self->found, self->count) =
			(struct history_entry){ path_join(self->followed->path, path), *change,
						self->listing };
}

static int run_on_paths(const struct git_history *self, const char *command,
			const struct buffer *input, struct buffer *output, struct error *err)
{
	scoped_strlist words = { 0 };

	strlist_split(&words, command, " ");
	strlist_add(&words, "--");
	if (self->wanted.count <= PATHSPECS_MAX)
		table_foreach(entry, &self->wanted)
			strlist_add(&words, entry->key);
	return repo_run(&self->host, (const char *const *)words.items, input, output, err);
}

static int note_diff(struct git_history *self, enum edit_origin origin, const char *command,
		     const struct buffer *input, struct error *err)
{
	scoped_buffer output = { 0 };

	self->listing = origin;
	return run_on_paths(self, command, input, &output, err) < 0
		       ? -1
		       : repo_parse_diff(&output, note_change, self, err);
}

static int find_uncommitted(struct git_history *self, struct error *err)
{
	scoped_free char *diff = xasprintf("diff-index -z --no-renames --ignore-submodules %s",
					   self->followed->first_head);
	scoped_buffer output = { 0 };
	size_t at = 0;

	if (note_diff(self, ORIGIN_UNCOMMITTED, diff, NULL, err) < 0 ||
	    run_on_paths(self, "ls-files -z --others --exclude-standard", NULL, &output, err) < 0)
		return -1;
	for (const char *path; (path = repo_next_field(&output, &at, '\0'));)
		note_change(self, path, &(struct tree_change){ 0 });
	return 0;
}

/* A checkout or a reset writes one of these files. Checking them avoids the cost of a mount. */
static bool may_have_moved_head(const struct git_history *self)
{
	static const char *const names[] = { "HEAD", "ORIG_HEAD", "reftable" };
	struct file_state state;
	struct error unused;

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		scoped_free char *path = path_join(self->followed->git_dir, names[i]);

		if (overlay_stat(self->overlay, path, &state, &unused) == 0 && state.kind)
			return true;
	}
	return false;
}

/* If the jail checks out an older commit, its files revert the user's later commits. */
static int find_left_behind(struct git_history *self, struct error *err)
{
	const struct session *session = self->overlay->session;
	const char *head = self->followed->state.head;
	scoped(workspace_unmount) struct jail_fs mounted = JAIL_FS_INIT;
	scoped_free char *shared = NULL, *diff = NULL;
	scoped_repo jail = { 0 };
	struct error unused;

	if (!*head || !may_have_moved_head(self))
		return 0;
	if (workspace_mount(&mounted, session, true, err) < 0)
		return -1;
	jail = repo_in_jail(mounted.root, session->workspace, self->followed->path);
	/* Errors are ignored here, because work_open reports a damaged repository. */
	shared = repo_ask_line(&jail, GIT("merge-base", "HEAD", head), &unused);
	if (!shared || !repo_is_id(shared) || text_equal(shared, head))
		return 0;
	diff = xasprintf("diff-tree -r -z --no-renames %s %s", shared, head);
	return note_diff(self, ORIGIN_LEFT_BEHIND, diff, NULL, err);
}

static int find_commits(struct git_history *self, struct error *err)
{
	const struct strlist first = { (char *[]){ self->followed->first_head }, 1 };
	scoped_buffer input = { 0 };
	scoped_strlist commits = { 0 };

	if (repo_list_commits(&commits, &self->host, GIT("--no-merges"), "HEAD", &first, err) < 0)
		return -1;
	for (size_t i = 0; i < commits.count; i++)
		buffer_printf(&input, "%s\n", commits.items[i]);
	return commits.count ? note_diff(self, ORIGIN_COMMIT,
					 "diff-tree --stdin -r -z --no-commit-id --no-renames",
					 &input, err)
			     : 0;
}

/* An LFS pointer says nothing about the lines of its file. */
static int store(void *context, const char *id, const char *data, size_t length, struct error *err)
{
	struct git_history *self = context;
	struct file_state *state;

	if (table_has(&self->contents, id) || text_starts(data, LFS_POINTER))
		return 0;
	table_put(&self->contents, id, state = xcalloc(1, sizeof(*state)));
	state->size = (off_t)length;
	return blob_store(self->overlay->session->dir, data, length, &state->digest, err);
}

static int read_contents(struct git_history *self, struct error *err)
{
	scoped_strlist ids = { 0 };

	array_foreach(const struct history_entry, found, self->found, self->count) {
		if (*found->change.before)
			strlist_add(&ids, repo_entry_id(found->change.before));
		if (*found->change.after && found->origin != ORIGIN_UNCOMMITTED)
			strlist_add(&ids, repo_entry_id(found->change.after));
	}
	return repo_read_blobs(&self->host, &ids, TEXT_SIZE_MAX, store, self, err);
}

/* Returns false if the entry's content was not read. */
static bool make_base(struct base *base, const struct git_history *self, const char *entry)
{
	const struct file_state *content =
		*entry ? table_get(&self->contents, repo_entry_id(entry)) : NULL;

	if (content) {
		base->state = *content;
		base->state.kind = file_kind_from_git(entry);
	}
	return content || !*entry;
}

static int add_found(struct table *out, const struct git_history *self,
		     const struct history_entry *found, struct error *err)
{
	struct committed_file *file = table_get(out, found->path);
	struct base_move edit = { 0 };

	if (!make_base(&edit.before, self, found->change.before) ||
	    (found->origin != ORIGIN_UNCOMMITTED &&
	     !make_base(&edit.after, self, found->change.after)))
		return 0;
	if (found->origin == ORIGIN_UNCOMMITTED) {
		edit.after = overlay_snapshot_base(self->overlay, found->path);
		if (overlay_hash_base(self->overlay, found->path, &edit.after, err) < 0)
			return err->code == ESTALE ? 0 : -1;
		if (file_state_same_content(&edit.before.state, &edit.after.state))
			return 0;
	}
	if (!file)
		table_put(out, found->path, file = xcalloc(1, sizeof(*file)));
	if (found->origin == ORIGIN_COMMIT)
		*array_push(file->commits, file->commit_count) = edit;
	else
		*array_push(file->edits, file->edit_count) = edit;
	return 0;
}

static int load_repository(struct table *out, const struct overlay *overlay,
			   const struct followed_repo *followed, const struct strlist *paths,
			   struct error *err)
{
	scoped(git_history_free) struct git_history self = {
		overlay, followed, .host = repo_on_host(overlay->session->workspace, followed->path)
	};
	int has_first_head;

	for (size_t i = 0; i < paths->count; i++) {
		const char *within = path_beneath(paths->items[i], followed->path);

		if (within && *within)
			table_put(&self.wanted, within, NULL);
	}
	strlist_add(&self.host.variables, "GIT_LITERAL_PATHSPECS=1");
	has_first_head =
		self.wanted.count ? repo_has_object(&self.host, followed->first_head, err) : 0;
	if (has_first_head <= 0)
		return has_first_head;
	if (repo_disable_filters(&self.host, err) < 0 || find_uncommitted(&self, err) < 0 ||
	    find_left_behind(&self, err) < 0 || find_commits(&self, err) < 0 ||
	    read_contents(&self, err) < 0)
		return -1;
	for (size_t i = 0; i < self.count; i++)
		if (add_found(out, &self, &self.found[i], err) < 0)
			return -1;
	return 0;
}

int undone_edits_load(struct undone_edits *self, const struct overlay *overlay,
		      const struct strlist *paths, struct error *err)
{
	scoped_sync_state followed = { 0 };

	self->overlay = overlay;
	if (!paths->count || overlay->is_beside)
		return 0;
	if (sync_state_load(&followed, overlay->session, err) < 0)
		return -1;
	for (size_t i = 0; i < followed.count; i++)
		if (load_repository(&self->committed, overlay, &followed.repos[i], paths, err) < 0)
			return -1;
	return 0;
}

static void committed_file_free(void *file)
{
	free(((struct committed_file *)file)->edits);
	free(((struct committed_file *)file)->commits);
	free(file);
}

struct user_edit {
	const char *path;
	struct base before, after;
};

/* What the user has done to a file, under each name that it has had. */
struct user_history {
	struct undone_edits *finder;
	const char *names[NAMES_MAX]; /* Newest first. */
	size_t name_count;
	struct user_edit *edits;
	size_t count;
	bool exists;	     /* The user's last edit was not a deletion. */
	struct table undone; /* The keys of the change's lines that revert one of those edits. */
};

static void user_history_free(struct user_history *user)
{
	free(user->edits);
	table_free(&user->undone, NULL);
}

static void add_edit(struct user_history *user, const char *path, const struct base *before,
		     const struct base *after)
{
	const struct base snapshots = overlay_snapshot_base(user->finder->overlay, path);

	*array_push(user->edits, user->count) =
		(struct user_edit){ path, before->source == BASE_IN_SNAPSHOT ? snapshots : *before,
				    after->source == BASE_IN_SNAPSHOT ? snapshots : *after };
	if (user->edits[0].path == path)
		user->exists = file_state_has_content(&user->edits[user->count - 1].after.state);
}

static void collect_user_edits(struct user_history *user, const char *path)
{
	while (path && user->name_count < NAMES_MAX) {
		const struct base_history *history = bases_get(&user->finder->overlay->bases, path);
		const struct committed_file *committed = table_get(&user->finder->committed, path);

		user->names[user->name_count++] = path;
		for (size_t i = 0; committed && i < committed->edit_count; i++)
			add_edit(user, path, &committed->edits[i].before,
				 &committed->edits[i].after);
		for (size_t i = 0; history && i < history->user_edit_count; i++)
			add_edit(user, path, &history->user_edits[i].before,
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

/* The key of a changed line is its text after a sign, the first for a removed line. */
static void add_keys(struct table *out, const struct edits *edits, const struct text *old,
		     const struct text *new, const char signs[2])
{
	array_foreach(const struct edit, edit, edits->items, edits->count) {
		for (size_t i = 0, length; i < edit->old_count + edit->new_count; i++) {
			const char *line = edit_line(edit, old, new, i, &length);
			scoped_free char *key =
				xasprintf("%c%.*s", signs[i >= edit->old_count], (int)length, line);

			table_put(out, key, NULL);
		}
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
static int undoes_user_lines(struct user_history *user, const struct change *change,
			     struct error *err)
{
	scoped_table changed = { 0 };
	bool is_unknown = !change->edits.count;

	add_keys(&changed, &change->edits, &change->old.text, &change->new.text, "-+");
	for (size_t i = 0; i < user->count; i++) {
		scoped_table reversed = { 0 };

		if (add_keys_between(&reversed, user->finder->overlay, &user->edits[i], "+-", err) <
		    0)
			return -1;
		is_unknown |= !reversed.count;
		table_foreach(entry, &reversed)
			if (table_has(&changed, entry->key))
				table_put(&user->undone, entry->key, user);
	}
	return is_unknown || user->undone.count;
}

static int reverts_to_any(const struct user_history *user, const struct change *change,
			  struct error *err)
{
	const struct overlay *overlay = user->finder->overlay;
	int result = 0;

	for (size_t i = 0; !result && i < user->count; i++) {
		const struct user_edit *edit = &user->edits[i];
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
static int reverts_in_checkpoint(struct user_history *user, const struct saved_file *file,
				 bool is_renamed, struct error *err)
{
	scoped_change step = { xstrdup(file->path), .old.state = file->before,
			       .new.state = file->after };
	scoped_table keys = { 0 };
	bool has_undone = false;

	if (!file_state_is_saved(&file->before) || !file_state_is_saved(&file->after))
		return 0;
	if (change_open(&step, user->finder->overlay, err) < 0)
		return -1;
	add_keys(&keys, &step.edits, &step.old.text, &step.new.text, "-+");
	table_foreach(entry, &keys)
		has_undone |= table_remove(&user->undone, entry->key) != NULL;
	if (!has_undone)
		return 0;
	return file->after.kind ? reverts_to_any(user, &step, err) : !is_renamed;
}

/*
 * New lines at the place of a revert make it look like a normal edit, so checkpoints are searched
 * too.
 */
static int reverted_earlier(struct user_history *user, const struct change *change,
			    struct error *err)
{
	struct checkpoints *checkpoints = &user->finder->checkpoints;
	int result = 0;

	if (checkpoints_read(checkpoints, user->finder->overlay->session, err) < 0)
		return -1;
	for (size_t i = !change->from; i <= user->name_count; i++)
		for (const struct saved_file *file =
			     checkpoints_latest(checkpoints, i ? user->names[i - 1] : change->path);
		     file && !result && user->undone.count; file = file->previous)
			result = reverts_in_checkpoint(user, file, change->from, err);
	return result;
}

static int undoes_edit(struct user_history *user, const struct change *change, struct error *err)
{
	int result;

	/* Deleting a file takes all of the user's edits with it. */
	if (!user->count || !change->new.state.kind)
		return user->count && user->exists;
	if ((result = undoes_user_lines(user, change, err)) <= 0 ||
	    (result = reverts_to_any(user, change, err)) != 0)
		return result;
	return reverted_earlier(user, change, err);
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
	const struct change effect = { change->path, .old = merge->host, .new = merge->result,
				       .whole = change->whole };
	scoped_edits edits = { 0 };
	scoped_table changed = { 0 };
	int result = 0;

	if (!effect.whole && text_diff(&edits, &effect.old.text, &effect.new.text, err) < 0)
		return -1;
	add_keys(&changed, &edits, &effect.old.text, &effect.new.text, "-+");
	for (size_t i = 0; !result && i < committed->commit_count; i++)
		result = repeats_commit(&effect, &changed, overlay, &committed->commits[i], err);
	return result;
}

int undone_edits_check(struct undone_edits *self, const struct change *change, struct error *err)
{
	const struct committed_file *committed = table_get(&self->committed, change->path);
	scoped_change opened = { 0 };
	scoped_merge merge = { 0 };
	scoped(user_history_free) struct user_history user = { .finder = self };
	bool is_applied; /* The workspace has the change already. */
	int result;

	collect_user_edits(&user, change_old_path(change));
	if (!user.count && !committed)
		return 0;
	if (change_open_copy(&opened, change, self->overlay, err) < 0 ||
	    merge_change(&merge, &opened, self->overlay, true, FAVOUR_NONE, err) < 0)
		return -1;
	is_applied = !merge.conflict && !change->from &&
		     file_state_same(&merge.host.state, &merge.result.state);
	/* A sync removes such a change from the jail's files, but never from its commits. */
	if (is_applied && self->are_commits)
		return 0;
	if ((result = undoes_edit(&user, &opened, err)) != 0 || merge.conflict || is_applied ||
	    !committed || !committed->commit_count)
		return result;
	return was_reverted_in_commit(&opened, &merge, self->overlay, committed, err);
}

void undone_edits_free(struct undone_edits *self)
{
	table_free(&self->committed, committed_file_free);
	checkpoints_free(&self->checkpoints);
}
