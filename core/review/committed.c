#include "core/review/committed.h"

#include "core/git/objects.h"
#include "core/store/blob.h"
#include "core/util/path.h"
#include "core/workspace/mount.h"
#include "core/workspace/sync_state.h"

#define PATHSPECS_MAX 200 /* Past that, git lists every path. */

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
	enum edit_origin listing;
	struct table contents; /* Of struct file_state, by object id. */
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

static int find_uncommitted(struct git_history *self, struct error *err)
{
	scoped_free char *diff = xasprintf("diff-index -z --no-renames --ignore-submodules %s",
					   self->followed->first_head);
	scoped_buffer output = { 0 };
	size_t at = 0;

	if (run_on_paths(self, diff, NULL, &output, err) < 0 ||
	    repo_parse_diff(&output, note_change, self, err) < 0 ||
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
	scoped_buffer output = { 0 };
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
	self->listing = ORIGIN_LEFT_BEHIND;
	return run_on_paths(self, diff, NULL, &output, err) < 0
		       ? -1
		       : repo_parse_diff(&output, note_change, self, err);
}

static int find_commits(struct git_history *self, struct error *err)
{
	const struct strlist first = { (char *[]){ self->followed->first_head }, 1 };
	scoped_buffer input = { 0 }, output = { 0 };
	scoped_strlist commits = { 0 };

	if (repo_list_commits(&commits, &self->host, GIT("--no-merges"), "HEAD", &first, err) < 0)
		return -1;
	for (size_t i = 0; i < commits.count; i++)
		buffer_printf(&input, "%s\n", commits.items[i]);
	self->listing = ORIGIN_COMMIT;
	return commits.count && run_on_paths(self,
					     "diff-tree --stdin -r -z --no-commit-id --no-renames",
					     &input, &output, err) < 0
		       ? -1
		       : repo_parse_diff(&output, note_change, self, err);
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

int committed_load(struct table *out, const struct overlay *overlay, const struct strlist *paths,
		   struct error *err)
{
	scoped_sync_state followed = { 0 };

	if (!paths->count || overlay->is_beside)
		return 0;
	if (sync_state_load(&followed, overlay->session, err) < 0)
		return -1;
	for (size_t i = 0; i < followed.count; i++)
		if (load_repository(out, overlay, &followed.repos[i], paths, err) < 0)
			return -1;
	return 0;
}

static void file_free(void *file)
{
	free(((struct committed_file *)file)->edits);
	free(((struct committed_file *)file)->commits);
	free(file);
}

void committed_free(struct table *files)
{
	table_free(files, file_free);
}
