#include "core/review/work_git.h"

#include "core/git/objects.h"
#include "core/util/file.h"
#include "core/util/path.h"
#include "core/workspace/mount.h"
#include "core/workspace/tree.h"

#define ITEMS_MAX 200
#define INDEX_NAME "INDEX" /* What `--from` calls the staged content. */

struct work_listing {
	struct work *work;
	const struct overlay *overlay;
	const struct followed_repo *last;
	struct repo jail, host;
	struct repo_state now;
	/* The host's current tips, and the commit that the session last synced. */
	struct strlist host_tips;
	struct strlist seen; /* Tips that are listed, or need not be. */
};

struct work_item *work_add(struct work *work, enum work_kind kind, const char *name)
{
	struct work_item *item = array_push(work->items, work->count);

	*item = (struct work_item){ kind, .name = xstrdup(name) };
	return item;
}

struct work *work_holding(struct work *work, const char **path)
{
	const struct session *part = part_locate(work->session, *path, path);

	return part == work->session ? work : work->parts[part->index - 1];
}

struct repo work_host_repository(const struct session *session, const char *path)
{
	const struct session *directory = part_locate(session, path, &path);

	return repo_on_host(directory->workspace, path);
}

int work_repository(struct repo *out, struct work *whole, const char *path, struct error *err)
{
	struct work *work = work_holding(whole, &path);
	const struct followed_repo *known = sync_state_find(&work->followed, path);
	scoped_free char *objects = NULL, *directory = NULL;
	scoped_fd int made = -1;
	scoped_repo plain = { 0 };

	if (!known)
		return error_set(err,
				 "%s is not a git repository; apply the changes as files instead",
				 *path ? path : work->session->workspace);
	if ((!work->jail.session && workspace_mount(&work->jail, work->session, true, err) < 0) ||
	    (!work->scratch && !(work->scratch = scratch_make(work->jail.root, err))))
		return -1;
	objects = xasprintf("%s/%s/objects", work->session->workspace, known->git_common_dir);
	directory = xasprintf("%s/%td", work->scratch, known - work->followed.repos);
	made = file_make_dirs(work->jail.root, directory, 0700);
	if (made < 0)
		return error_errno(err, "make %s", directory);
	plain = repo_in_jail(work->jail.root, work->session->workspace, path);
	repo_with_quarantine(out, &plain, directory, objects);
	return repo_disable_filters(out, err);
}

static void listing_free(struct work_listing *self)
{
	repo_free(&self->jail);
	repo_free(&self->host);
	repo_state_free(&self->now);
	strlist_free(&self->host_tips);
	strlist_free(&self->seen);
}

/*
 * A commit is safe only if a host ref reaches it. Otherwise `git gc` deletes it, as after an undo.
 */
static int is_safe_on_host(const struct work_listing *self, const char *tip, struct error *err)
{
	scoped_strlist loose = { 0 };
	int is_present = repo_has_object(&self->host, tip, err);

	if (is_present <= 0)
		return is_present;
	return repo_list_commits(&loose, &self->host, GIT("-1"), tip, &self->host_tips, err) < 0
		       ? -1
		       : !loose.count;
}

/* `files` is 0 for an item that counts commits. */
static int add_tip(struct work_listing *self, enum work_kind kind, const char *name,
		   const char *tip, size_t files, struct error *err)
{
	const char *path = self->last->path;
	scoped_free char *whole = xasprintf("%s%s%s", path, *path ? ":" : "", name);
	scoped_strlist commits = { 0 };
	struct work_item *item;
	int is_safe;

	if (!repo_is_id(tip) || strlist_has(&self->seen, tip) || strlist_has(&self->host_tips, tip))
		return 0;
	strlist_add(&self->seen, tip);
	if (self->work->count > ITEMS_MAX)
		return error_set(err, "the jail has more than %d branches, stashes and other items",
				 ITEMS_MAX);
	if ((is_safe = is_safe_on_host(self, tip, err)) != 0)
		return MIN(is_safe, 0);
	if (repo_list_commits(&commits, &self->jail,
			      GIT("--no-commit-header", "--format=-%<(100,trunc)%s"), tip,
			      &self->host_tips, err) < 0)
		return -1;
	if (!commits.count)
		return 0;
	item = work_add(self->work, kind, kind == WORK_WORKTREE ? name : whole);
	item->repository = xstrdup(path);
	item->tip = xstrdup(tip);
	item->count = files ? files : commits.count;
	item->detail = xstrdup(commits.items[0] + 1);
	for (size_t length = strlen(item->detail); length && item->detail[length - 1] == ' ';)
		item->detail[--length] = '\0';
	return 0;
}

static bool is_moved(const struct work_listing *self, const char *name)
{
	return !text_starts(name, "refs/remotes/") &&
	       (!text_equal(table_get(&self->now.refs, name),
			    table_get(&self->last->state.refs, name)) ||
		strlist_has(&self->last->own_refs, name));
}

static int add_refs(struct work_listing *self, struct error *err)
{
	const struct repo_state *now = &self->now;
	scoped_strlist names = { 0 };

	if ((!*now->branch || is_moved(self, now->branch)) &&
	    add_tip(self, WORK_COMMITS, *now->branch ? branch_short_name(now->branch) : "HEAD",
		    now->head, 0, err) < 0)
		return -1;
	table_foreach(entry, &now->refs)
		if (is_moved(self, entry->key))
			strlist_add(&names, entry->key);
	strlist_sort(&names);
	for (size_t i = 0; i < names.count; i++)
		if (add_tip(self, WORK_COMMITS, branch_short_name(names.items[i]),
			    table_get(&now->refs, names.items[i]), 0, err) < 0)
			return -1;
	return 0;
}

/* Stashes that are in the snapshot's reflog are the user's own, and are skipped. */
static int add_stashes(struct work_listing *self, struct error *err)
{
	scoped_free char *log = path_join(self->last->git_common_dir, "logs/refs/stash");
	const struct snapshot *snapshot = &self->overlay->snapshot;
	scoped_fd int fd =
		snapshot_find(snapshot, log) ? snapshot_open_file(snapshot, log, err) : -1;
	scoped_buffer output = { 0 }, users = { 0 };
	size_t at = 0, number = 0;
	int result =
		repo_ask(&self->jail, GIT("rev-parse", "-q", "--verify", "refs/stash"), NULL, err);

	if (result <= 0)
		return result;
	if (repo_run(&self->jail, GIT("rev-list", "--walk-reflogs", "refs/stash", "--"), NULL,
		     &output, err) < 0)
		return -1;
	file_read_all(fd, &users, JSON_FILE_MAX);
	for (const char *id; (id = repo_next_field(&output, &at, '\n')); number++) {
		scoped_free char *name = xasprintf("stash@{%zu}", number);

		if (strstr(buffer_text(&users), id))
			strlist_add(&self->seen, id);
		else if (add_tip(self, WORK_STASH, name, id, 0, err) < 0)
			return -1;
	}
	return 0;
}

/*
 * Makes a temporary commit with its parent's date, so that the same files always give the same id.
 */
static int add_uncommitted(struct work_listing *self, enum work_kind kind, const char *name,
			   const struct repo *tree, const char *head, size_t files,
			   struct error *err)
{
	scoped_free char *id = repo_line(tree, GIT("write-tree"), NULL, err), *commit = NULL;
	scoped_free char *date = !id	 ? NULL
				 : *head ? repo_line(tree,
						     GIT("rev-list", "-1", "--no-commit-header",
							 "--format=@%ct +0000", head),
						     NULL, err)
					 : xstrdup("@1000000000 +0000");
	const char *message = kind == WORK_STAGED ? "Staged changes" : "Uncommitted changes";
	scoped_repo dated = repo_with(tree, "GIT_AUTHOR_DATE", date ? date : "");
	scoped_owning_table changes = { 0 };

	if (!date || repo_diff(&changes, tree, head, id, err) < 0)
		return -1;
	if (!changes.count)
		return 0;
	strlist_adopt(&dated.variables, xasprintf("GIT_COMMITTER_DATE=%s", date));
	commit = repo_commit_tree(&dated, id, head, message, err);
	return commit ? add_tip(self, kind, name, commit, files ? files : changes.count, err) : -1;
}

/* The jail's index is read-only here, and even `git write-tree` writes to the index. */
static int copy_index(struct repo *out, const struct work_listing *self, const struct repo *tree,
		      struct error *err)
{
	scoped_free char *copy = path_join(self->work->scratch, "index");
	scoped_free char *index = repo_line(
		tree, GIT("rev-parse", "--path-format=absolute", "--git-path", "index"), NULL, err);
	int root = self->work->jail.root;
	scoped_fd int from = index && *index == '/' ? file_open_parent(root, index + 1) : -1;
	scoped_fd int to = file_open_parent(root, copy + 1);

	if (!index)
		return -1;
	unlinkat(to, "index", 0);
	if (copy_entry(from, path_base(index), to, "index") < 0 && errno != ENOENT)
		return error_errno(err, "copy %s", index);
	*out = repo_with(tree, "GIT_INDEX_FILE", copy);
	strlist_add(&out->settings, "core.splitIndex=false");
	return 0;
}

static int add_worktree(struct work_listing *self, const char *path, const char *head,
			bool is_detached, struct error *err)
{
	const char *workspace = self->work->session->workspace;
	scoped_free char *parent = path_parent(workspace);
	const char *inside = path_beneath(path, workspace), *beside = path_beneath(path, parent);
	scoped_free char *name = beside && !inside ? xasprintf(BESIDE_PREFIX "%s", beside)
						   : xstrdup(inside ? inside : path);
	scoped_repo tree = repo_with(&self->jail, "GIT_WORK_TREE", ".");
	scoped_repo staging = { 0 };
	scoped_free char *dot_git = path_join(path, ".git");

	if (is_detached && add_tip(self, WORK_COMMITS, head, head, 0, err) < 0)
		return -1;
	/*
	 * A worktree in /tmp is gone after its run, and the user's own worktree is part of the
	 * workspace.
	 */
	if (file_stat_beneath(self->work->jail.root, dot_git + 1, &(struct stat){ 0 }) < 0 ||
	    sync_state_find(&self->work->followed, name))
		return 0;
	free(tree.path);
	tree.path = xstrdup(path);
	if (copy_index(&staging, self, &tree, err) < 0 ||
	    repo_run(&staging, GIT("add", "--all"), NULL, NULL, err) < 0 ||
	    add_uncommitted(self, WORK_WORKTREE, name, &staging, head, 0, err) < 0)
		return error_wrap(err, "the worktree %s", name);
	return 0;
}

static int add_worktrees(struct work_listing *self, struct strlist *paths, struct error *err)
{
	scoped_free char *all = xasprintf("%s/%s/worktrees", self->work->session->workspace + 1,
					  self->last->git_common_dir);
	scoped_buffer output = { 0 };
	const char *path = NULL, *head = "";
	bool is_detached = false;
	size_t at = 0, number = 0;

	if (file_stat_beneath(self->work->jail.root, all, &(struct stat){ 0 }) < 0)
		return 0;
	if (repo_run(&self->jail, GIT("worktree", "list", "--porcelain", "-z"), NULL, &output,
		     err) < 0)
		return -1;
	for (const char *line; (line = repo_next_field(&output, &at, '\0'));) {
		if (text_starts(line, "worktree /"))
			path = line + strlen("worktree ");
		/* A branch without commits has an id of zeros. */
		if (text_starts(line, "HEAD ") && strpbrk(line, "123456789abcdef"))
			head = line + strlen("HEAD ");
		is_detached |= text_equal(line, "detached");
		if (*line)
			continue;
		/* The first is the main one. */
		if (number++ && path && !text_equal(path, self->jail.path)) {
			strlist_add(paths, path);
			if (add_worktree(self, path, head, is_detached, err) < 0)
				return -1;
		}
		path = NULL;
		head = "";
		is_detached = false;
	}
	return 0;
}

/* Finds content that exists only in the index, as after `git add FILE; rm FILE`. */
static int add_staged(struct work_listing *self, struct error *err)
{
	scoped_strlist candidates = { 0 }, on_host = { 0 };
	scoped_repo staging = { 0 };
	scoped_buffer differing = { 0 };
	size_t at = 0;

	if (!self->now.staged.count)
		return 0;
	if (copy_index(&staging, self, &self->jail, err) < 0 ||
	    repo_ask(&staging,
		     GIT("update-index", "-q", "--unmerged", "--ignore-submodules", "--refresh"),
		     NULL, err) < 0 ||
	    repo_run(&staging,
		     GIT("diff-files", "--name-only", "-z", "--ignore-submodules",
			 "--diff-filter=DMT"),
		     NULL, &differing, err) < 0)
		return -1;
	for (const char *path; (path = repo_next_field(&differing, &at, '\0'));) {
		const struct tree_change *change = table_get(&self->now.staged, path);

		if (change && *change->after)
			strlist_add(&candidates, repo_entry_id(change->after));
	}
	if (repo_filter_present(&on_host, &self->host, &candidates, err) < 0)
		return -1;
	return candidates.count == on_host.count
		       ? 0
		       : add_uncommitted(self, WORK_STAGED, INDEX_NAME, &staging, self->now.head,
					 candidates.count - on_host.count, err);
}

static int note_loose(void *ids, const struct tree_entry *entry, struct error *err UNUSED)
{
	const char *name = path_base(entry->path);
	scoped_free char *id =
		name - entry->path > 3 ? xasprintf("%.2s%s\n", name - 3, name) : NULL;

	if (id && S_ISREG(entry->status.st_mode) &&
	    strspn(id, "0123456789abcdef") + 1 == strlen(id))
		buffer_add_text(ids, id);
	return 1;
}

/* A sync brings objects in as packfiles, so loose objects in the upper layer are the jail's own. */
static int list_loose_commits(struct buffer *out, const struct work_listing *self,
			      struct error *err)
{
	scoped_free char *objects = path_join(self->last->git_common_dir, "objects");
	scoped_buffer loose = { 0 }, types = { 0 };
	size_t at = 0;

	if (tree_walk(self->overlay->upper, objects, note_loose, &loose, err) < 0 ||
	    (loose.length &&
	     repo_run(&self->jail, GIT("cat-file", "--batch-check=%(objecttype) %(objectname)"),
		      &loose, &types, err) < 0))
		return -1;
	for (const char *line; (line = repo_next_field(&types, &at, '\n'));)
		if (text_starts(line, "commit "))
			buffer_printf(out, "%s\n", line + strlen("commit "));
	return 0;
}

static int add_unreferenced(struct work_listing *self, struct error *err)
{
	scoped_buffer input = { 0 }, output = { 0 };
	scoped_strlist known = { 0 }, unreferenced = { 0 }, on_host = { 0 };
	scoped_table has_child = { 0 };
	size_t at = 0;
	int result;

	repo_state_list_tips(&known, &self->now);
	strlist_extend(&known, &self->host_tips);
	strlist_extend(&known, &self->seen);
	strlist_extend(&known, &self->last->superseded);
	if (list_loose_commits(&input, self, err) < 0)
		return -1;
	for (size_t i = 0; i < known.count; i++)
		buffer_printf(&input, "^%s\n", known.items[i]);
	if (repo_run(&self->jail,
		     GIT("rev-list", "--ignore-missing", "--parents", "--topo-order", "--reflog",
			 "--stdin"),
		     &input, &output, err) < 0)
		return -1;
	for (char *line; (line = repo_next_field(&output, &at, '\n'));) {
		const char *id = strsep(&line, " ");

		if (!table_has(&has_child, id))
			strlist_add(&unreferenced, id);
		while (line)
			table_put(&has_child, strsep(&line, " "), NULL);
	}
	result = repo_filter_present(&on_host, &self->host, &unreferenced, err);
	/* The snapshot's reflogs have the user's own old commits. */
	for (size_t i = 0, next = 0; result == 0 && i < unreferenced.count; i++) {
		char name[13];

		snprintf(name, sizeof(name), "%s", unreferenced.items[i]);
		if (next < on_host.count && text_equal(on_host.items[next], unreferenced.items[i]))
			next++;
		else
			result = add_tip(self, WORK_UNREFERENCED, name, unreferenced.items[i], 0,
					 err);
	}
	return result;
}

int work_list_repository(struct work *work, const struct followed_repo *last,
			 const struct overlay *overlay, struct strlist *worktrees,
			 struct error *err)
{
	scoped(listing_free) struct work_listing self = {
		work, overlay, last, .host = repo_on_host(work->session->workspace, last->path)
	};
	scoped_repo_state host = { 0 };

	if (work_repository(&self.jail, work, last->path, err) < 0 ||
	    repo_read_state(&self.now, &self.jail, err) < 0 ||
	    repo_read_state(&host, &self.host, err) < 0)
		return -1;
	repo_state_list_tips(&self.host_tips, &host);
	if (*last->state.head)
		strlist_add(&self.host_tips, last->state.head);
	if (add_refs(&self, err) < 0 || add_stashes(&self, err) < 0 ||
	    add_worktrees(&self, worktrees, err) < 0 || add_staged(&self, err) < 0)
		return -1;
	return add_unreferenced(&self, err);
}
