#include "core/review/commit_record.h"

#include "core/util/path.h"

bool commit_record_read(struct commit_record *self, const json_t *export, const char *workspace)
{
	const json_t *json = json_object_get(export, "commit");
	const json_t *files = json_object_get(json, "files");
	scoped_free char *relative = field_bytes_or_empty(json, "top");
	scoped_free char *top = path_join(workspace, relative);

	if (!json)
		return false;
	self->top = path_normalise(top);
	self->message = field_bytes(json, "message");
	self->journal = field_bytes_or_empty(json, "journal");
	self->id = field_bytes(json, "id");
	self->parent = field_bytes(json, "parent");
	self->branch = field_bytes(json, "branch");
	for (size_t i = 0; i < json_array_size(files); i++) {
		const json_t *file = json_array_get(files, i);
		scoped_free char *path = field_bytes_or_empty(file, "path");
		scoped_free char *from = field_bytes(file, "from");

		entries_put(&self->before, path, field_text(file, "before"));
		if (from)
			entries_put(&self->moves, path, from);
	}
	return true;
}

void commit_record_write(const struct commit_record *self, json_t *export, const char *workspace)
{
	json_t *json = json_object(), *files = field_child(json, "files", json_array);
	/* The top is stored relative to the workspace, which may move. */
	scoped_free char *top = path_relative(self->top, workspace);

	field_set_text(json, "top", top);
	field_set_text(json, "message", self->message);
	field_set_text(json, "journal", self->journal);
	field_set_text(json, "id", self->id);
	field_set_text(json, "parent", self->parent);
	field_set_text(json, "branch", self->branch);
	table_foreach(item, &self->before) {
		json_t *file = json_object();

		field_set_text(file, "path", item->key);
		field_set_text(file, "before", item->value);
		field_set_text(file, "from", table_get(&self->moves, item->key));
		json_array_append_new(files, file);
	}
	json_object_set_new(export, "commit", json);
}

void commit_record_free(struct commit_record *self)
{
	free(self->top);
	free(self->message);
	free(self->journal);
	table_free(&self->before, free);
	table_free(&self->moves, free);
	free(self->id);
	free(self->parent);
	free(self->branch);
	*self = (struct commit_record){ 0 };
}

int commit_drop(const struct repo *repo, const char *branch, const char *id, const char *parent,
		struct error *err)
{
	const char *name = *branch ? branch : "HEAD";

	if (!*parent)
		return repo_run(repo, GIT("update-ref", "-d", name, id), NULL, NULL, err);
	return repo_run(repo, GIT("update-ref", "-m", "fumehood: take back", name, parent, id),
			NULL, NULL, err);
}

static int move_index_back(const struct commit_record *self, const struct repo *repo, bool is_trial,
			   struct strlist *overlaps, struct error *err)
{
	scoped_owning_table changes = { 0 };
	scoped_table moves = { 0 };

	table_foreach(move, &self->moves)
		table_put(&moves, move->value, move->key);
	return repo_diff(&changes, repo, self->id, self->parent, err) < 0
		       ? -1
		       : index_follow(repo, &changes, &moves, is_trial, overlaps, err);
}

int commit_check_undo(const struct commit_record *self, struct error *err)
{
	scoped_repo repo = repo_of_user(self->top, false);
	scoped_repo_state now = { 0 };
	scoped_strlist overlaps = { 0 };
	scoped_free char *remote = NULL;

	if (repo_read_head(&now, &repo, err) < 0 ||
	    !(remote = repo_line(&repo,
				 GIT("for-each-ref", "--count=1", "--format=%(refname:short)",
				     "--contains", self->id, "refs/remotes"),
				 NULL, err)))
		return -1;
	if (*remote)
		return error_set(err,
				 "the commit %.10s has been pushed to %s, so nothing was undone; "
				 "use 'git revert %.10s'",
				 self->id, remote, self->id);
	if (!text_equal(now.branch, self->branch))
		return error_set(err,
				 "the commit %.10s was made on %s, so nothing was undone; switch "
				 "back to it first",
				 self->id, branch_short_name(self->branch));
	/* If the user has already reset the branch, only the files are left to undo. */
	if (!text_equal(now.head, self->id) && !text_equal(now.head, self->parent))
		return error_set(err,
				 "the commit %.10s is no longer the tip of %s, so nothing was "
				 "undone; use 'git revert %.10s'",
				 self->id, branch_short_name(self->branch), self->id);
	if (index_check_unlocked(&repo, err) < 0 ||
	    move_index_back(self, &repo, true, &overlaps, err) < 0)
		return error_hint(err, "nothing was undone");
	if (overlaps.count)
		return error_set(err,
				 "what you staged in %s depends on the commit, so nothing was "
				 "undone; unstage it first",
				 overlaps.items[0]);
	return 0;
}

int commit_undo(const struct commit_record *self, struct error *err)
{
	scoped_repo repo = repo_of_user(self->top, false);
	scoped_repo_state now = { 0 };
	scoped_strlist overlaps = { 0 };

	if (repo_read_head(&now, &repo, err) < 0)
		return -1;
	/* After a crash, the user may have gone on. Their newer history stays as it is. */
	if (!text_equal(now.branch, self->branch) ||
	    (!text_equal(now.head, self->id) && !text_equal(now.head, self->parent)))
		return 0;
	if (text_equal(now.head, self->id) &&
	    commit_drop(&repo, self->branch, self->id, self->parent, err) < 0)
		return -1;
	return move_index_back(self, &repo, false, &overlaps, err);
}
