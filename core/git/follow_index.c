#include "core/git/follow_index.h"

#include "core/util/file.h"
#include "core/util/path.h"

struct index_update {
	const struct index_move *move;
	struct table moved; /* The diff from the jail's HEAD to its new HEAD. */
	struct table own;   /* The diff from the host's HEAD to the jail's new HEAD. */
	struct buffer updates;
};

void index_add_update(struct buffer *out, const char *path, const char *entry, const char *id)
{
	buffer_printf(out, "%s%s\t%s", *entry ? entry : "0 ", *entry ? "" : id, path);
	buffer_add_byte(out, '\0');
}

static const char *after_in(const struct table *changes, const char *path)
{
	const struct tree_change *change = table_get(changes, path);

	return change ? change->after : NULL;
}

static int follow_path(struct index_update *self, const char *path, struct error *err)
{
	const struct index_move *move = self->move;
	const struct tree_change *staged = table_get(&move->now->staged, path);
	const char *committed = after_in(&self->moved, path);
	const char *users_before = after_in(&move->host_before->staged, path);
	const char *users =
		table_has(&self->own, path) ? NULL : after_in(&move->host->staged, path);
	const char *wanted = users ? users : committed ? committed : staged ? staged->before : NULL;
	char merged[72];

	/* The jail has staged something else there, or has unstaged what the user staged. */
	if (!committed &&
	    (staged ? !text_equal(staged->after, users_before) : text_equal(users, users_before)))
		return 0;
	if (committed && staged && !text_equal(staged->after, users_before) &&
	    !text_equal(staged->after, wanted)) {
		snprintf(merged, sizeof(merged), "%s", wanted);
		if (move->merge(move->context, path, users_before ? users_before : staged->before,
				staged->after, merged, err) < 0)
			return -1;
		wanted = merged;
	}
	if (wanted && !(staged && text_equal(wanted, staged->after)))
		index_add_update(&self->updates, path, wanted,
				 *move->head || *wanted || !staged ? move->head
								   : repo_entry_id(staged->after));
	return 0;
}

int follow_index(const struct index_move *move, struct error *err)
{
	struct index_update self = { .move = move };
	int result = 0;

	if (!text_equal(move->now->head, move->head))
		result = repo_diff(&self.moved, move->jail, move->now->head, move->head, err);
	if (result == 0 && move->host->staged.count && !text_equal(move->host->head, move->head))
		result = repo_diff(&self.own, move->jail, move->host->head, move->head, err);
	table_foreach(entry, &self.moved)
		if (result == 0)
			result = follow_path(&self, entry->key, err);
	table_foreach(entry, &move->now->staged)
		if (result == 0 && !table_has(&self.moved, entry->key))
			result = follow_path(&self, entry->key, err);
	table_foreach(entry, &move->host->staged)
		if (result == 0 && !table_has(&self.moved, entry->key) &&
		    !table_has(&move->now->staged, entry->key))
			result = follow_path(&self, entry->key, err);
	if (result == 0 && self.updates.length &&
	    (result = move->before_update(move->context, err)) == 0)
		result = repo_run(move->jail, GIT("update-index", "-z", "--index-info"),
				  &self.updates, NULL, err);
	repo_diff_free(&self.moved);
	repo_diff_free(&self.own);
	buffer_free(&self.updates);
	return result;
}

int follow_sparse_checkout(const struct repo *jail, const struct repo *host, int view,
			   const char *path, struct error *err)
{
	scoped_buffer hosts = { 0 }, jails = { 0 }, to_skip = { 0 }, to_show = { 0 };
	scoped_table skipped = { 0 };
	size_t at = 0;

	if (repo_run(host, GIT("ls-files", "-z", "-t"), NULL, &hosts, err) < 0 ||
	    repo_run(jail, GIT("ls-files", "-z", "-t"), NULL, &jails, err) < 0)
		return -1;
	for (const char *line; (line = repo_next_field(&hosts, &at, '\0'));)
		if (text_starts(line, "S "))
			table_put(&skipped, line + 2, NULL);
	at = 0;
	for (const char *line; (line = repo_next_field(&jails, &at, '\0')) && strlen(line) > 2;) {
		bool is_skipped = *line == 'S';
		scoped_free char *file = NULL;

		if (is_skipped == table_has(&skipped, line + 2))
			continue;
		file = path_join(path, line + 2);
		if ((file_stat_beneath(view, file, &(struct stat){ 0 }) == 0) == is_skipped)
			buffer_add(is_skipped ? &to_show : &to_skip, line + 2,
				   strlen(line + 2) + 1);
	}
	if (to_skip.length &&
	    repo_run(jail, GIT("update-index", "--skip-worktree", "-z", "--stdin"), &to_skip, NULL,
		     err) < 0)
		return -1;
	return !to_show.length
		       ? 0
		       : repo_run(jail, GIT("update-index", "--no-skip-worktree", "-z", "--stdin"),
				  &to_show, NULL, err);
}
