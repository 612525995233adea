#include "core/session/derive_git.h"

#include "core/git/state.h"
#include "core/util/file.h"

/* Deletions run first, because one transaction cannot delete refs/a and create refs/a/b. */
static int move_refs(const struct repo *repo, const struct repo_state *now,
		     const struct repo_state *wanted, struct error *err)
{
	scoped_buffer deletions = { 0 }, updates = { 0 };

	table_foreach(entry, &now->refs)
		if (!table_has(&wanted->refs, entry->key))
			buffer_printf(&deletions, "delete %s\n", entry->key);
	table_foreach(entry, &wanted->refs)
		if (!text_equal(entry->value, table_get(&now->refs, entry->key)))
			buffer_printf(&updates, "update %s %s\n", entry->key,
				      (const char *)entry->value);
	if ((deletions.length &&
	     repo_run(repo, GIT("update-ref", "--stdin"), &deletions, NULL, err) < 0) ||
	    (updates.length &&
	     repo_run(repo, GIT("update-ref", "--stdin"), &updates, NULL, err) < 0))
		return -1;
	if (*wanted->branch)
		return repo_run(repo, GIT("symbolic-ref", "HEAD", wanted->branch), NULL, NULL, err);
	return repo_run(repo, GIT("update-ref", "--no-deref", "HEAD", wanted->head), NULL, NULL,
			err);
}

/* With --reset, an entry that stays the same keeps its cached status, so git reads no file again.
 */
static int move_index(const struct repo *repo, const struct repo_state *wanted, struct error *err)
{
	scoped_buffer updates = { 0 };

	if (*wanted->head ? repo_run(repo, GIT("read-tree", "--reset", "-i", wanted->head), NULL,
				     NULL, err) < 0
			  : repo_run(repo, GIT("read-tree", "--empty"), NULL, NULL, err) < 0)
		return -1;
	table_foreach(entry, &wanted->staged) {
		const struct tree_change *change = entry->value;

		if (*change->before || *change->after)
			index_add_update(
				&updates, entry->key, change->after,
				repo_entry_id(*change->after ? change->after : change->before));
	}
	if (!updates.length)
		return 0;
	return repo_run(repo, GIT("update-index", "-z", "--index-info"), &updates, NULL, err);
}

int derive_git(const struct jail_fs *jail_fs, const struct followed_repo *followed,
	       struct error *err)
{
	scoped_repo repo = repo_in_jail(jail_fs->root, jail_fs->session->workspace, followed->path);
	scoped_repo_state now = { 0 };

	if (!file_exists(jail_fs->view, followed->git_dir))
		return 0;
	if (repo_disable_filters(&repo, err) < 0 || repo_read_state(&now, &repo, err) < 0)
		return -1;
	if (repo_state_equal(&now, &followed->state))
		return 0;
	return move_index(&repo, &followed->state, err) < 0
		       ? -1
		       : move_refs(&repo, &now, &followed->state, err);
}
