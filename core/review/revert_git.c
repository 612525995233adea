#include "core/review/revert_git.h"

#include "core/util/path.h"
#include "core/workspace/sync_state.h"

/* Of the workspace's paths that were reverted. */
struct git_outcome {
	struct strlist unstaged, committed;
};

/* The entry that the index would have if the jail had not staged the file. */
static const char *entry_to_restore(const struct followed_repo *followed, const char *path,
				    const struct tree_change *staged)
{
	const struct tree_change *users = table_get(&followed->state.staged, path);

	return users && text_equal(users->before, staged->before) ? users->after : staged->before;
}

static int update_repo(struct git_outcome *outcome, const struct jail_fs *jail_fs,
		       const struct followed_repo *followed, const struct strlist *paths,
		       struct error *err)
{
	scoped_repo repo = repo_in_jail(jail_fs->root, jail_fs->session->workspace, followed->path);
	scoped_owning_table staged = { 0 }, committed = { 0 };
	scoped_repo_state now = { 0 };
	scoped_buffer updates = { 0 };
	scoped_strlist unstaged = { 0 };

	if (repo_read_head(&now, &repo, err) < 0 ||
	    repo_diff(&staged, &repo, now.head, NULL, err) < 0 ||
	    (!text_equal(now.head, followed->state.head) &&
	     repo_diff(&committed, &repo, followed->state.head, now.head, err) < 0))
		return -1;
	for (size_t i = 0; i < paths->count; i++) {
		const char *path = path_beneath(paths->items[i], followed->path);
		const struct tree_change *change = path ? table_get(&staged, path) : NULL;
		const char *entry = change ? entry_to_restore(followed, path, change) : NULL;

		if (path && table_has(&committed, path))
			strlist_add(&outcome->committed, paths->items[i]);
		if (!entry || text_equal(entry, change->after))
			continue;
		index_add_update(&updates, path, entry,
				 repo_entry_id(*entry ? entry : change->after));
		strlist_add(&unstaged, paths->items[i]);
	}
	if (updates.length &&
	    repo_run(&repo, GIT("update-index", "-z", "--index-info"), &updates, NULL, err) < 0)
		return -1;
	strlist_extend(&outcome->unstaged, &unstaged);
	return 0;
}

static bool has_any(const struct followed_repo *followed, const struct strlist *paths)
{
	for (size_t i = 0; i < paths->count; i++)
		if (path_beneath(paths->items[i], followed->path))
			return true;
	return false;
}

static void add_notice(struct strlist *notices, const char *before, const struct strlist *paths,
		       const char *after)
{
	if (paths->count == 1)
		strlist_adopt(notices, xasprintf("%s %s%s", before, paths->items[0], after));
	else if (paths->count)
		strlist_adopt(notices, xasprintf("%s %s and %zu more%s", before, paths->items[0],
						 paths->count - 1, after));
}

static void add_failure(struct strlist *notices, const struct error *err)
{
	strlist_adopt(notices,
		      xasprintf("the jail's index or commits may still have the changes: %s",
				err->message));
}

bool revert_update_git(const struct jail_fs *jail_fs, const struct strlist *paths,
		       struct strlist *notices)
{
	scoped_sync_state state = { 0 };
	struct git_outcome outcome = { 0 };
	struct error err;
	bool has_unstaged;

	if (sync_state_load(&state, jail_fs->session, &err) < 0)
		add_failure(notices, &err);
	array_foreach(const struct followed_repo, followed, state.repos, state.count)
		if (has_any(followed, paths) &&
		    update_repo(&outcome, jail_fs, followed, paths, &err) < 0)
			add_failure(notices, &err);
	add_notice(notices, "unstaged", &outcome.unstaged, " in the jail");
	add_notice(notices, "the jail's commits still change", &outcome.committed,
		   "; the revert is an uncommitted change on top of them");
	has_unstaged = outcome.unstaged.count > 0;
	strlist_free(&outcome.unstaged);
	strlist_free(&outcome.committed);
	return has_unstaged;
}
