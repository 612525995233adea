#include "core/git/rebase.h"

#include "core/git/follow_index.h"
#include "core/util/progress.h"

struct commit {
	struct buffer text;
	char *tree, *parent; /* The parent is NULL for a root commit. */
};

static void commit_free(struct commit *commit)
{
	buffer_free(&commit->text);
	free(commit->tree);
	free(commit->parent);
}

static int read_commit(struct commit *commit, const struct repo *repo, const char *id,
		       struct error *err)
{
	char tree[65] = "", parent[65] = "";

	if (repo_run(repo, GIT("cat-file", "commit", id), NULL, &commit->text, err) < 0)
		return -1;
	if (sscanf(buffer_text(&commit->text), "tree %64s\nparent %64s", tree, parent) < 1 ||
	    !repo_is_id(tree) || (*parent && !repo_is_id(parent)))
		return error_set(err, "commit %.10s is damaged", id);
	commit->tree = xstrdup(tree);
	commit->parent = *parent ? xstrdup(parent) : NULL;
	return 0;
}

/*
 * Copies a commit with its author, committer, message and further parents. A signature would no
 * longer be valid, so it is dropped.
 */
static char *write_copy(const struct repo *repo, const struct commit *commit, const char *tree,
			const char *parent, struct error *err)
{
	const char *line = commit->text.data, *end = line + commit->text.length;
	scoped_buffer text = { 0 };
	bool is_kept = false;
	size_t parents = 0;

	buffer_printf(&text, "tree %s\nparent %s\n", tree, parent);
	for (const char *next; line < end && *line != '\n' && (next = strchr(line, '\n'));
	     line = next + 1) {
		if (*line != ' ')
			is_kept = !text_starts(line, "tree ") &&
				  (!text_starts(line, "parent ") || parents++) &&
				  !text_starts(line, "gpgsig");
		if (is_kept)
			buffer_add(&text, line, (size_t)(next + 1 - line));
	}
	buffer_add(&text, line, (size_t)(end - line));
	return repo_line(repo, GIT("hash-object", "-t", "commit", "-w", "--stdin"), &text, err);
}

static int add_resolution(const struct rebase *rebase, const struct rebase_conflict *conflict,
			  const char *tree, struct buffer *updates, struct error *err)
{
	char entry[72] = "";

	if (conflict->ids[1])
		snprintf(entry, sizeof(entry), "%s %s", conflict->modes[1], conflict->ids[1]);
	if (rebase->resolve(rebase->context, conflict, entry, err) < 0)
		return -1;
	index_add_update(updates, conflict->path, entry, tree);
	return 0;
}

/* After the tree, merge-tree prints "MODE ID STAGE\tPATH" for each side of each conflict. */
static char *resolve_all(const struct rebase *rebase, const char *tree, struct buffer *listing,
			 size_t at, struct error *err)
{
	scoped_repo scratch = repo_with(rebase->repo, "GIT_INDEX_FILE", rebase->scratch_index);
	struct rebase_conflict conflict = { 0 };
	scoped_buffer updates = { 0 };

	for (;;) {
		char *path = repo_next_field(listing, &at, '\0');
		char *mode = strsep(&path, " "), *id = strsep(&path, " ");
		const char *stage = strsep(&path, "\t");

		if (conflict.path && !text_equal(conflict.path, path)) {
			if (add_resolution(rebase, &conflict, tree, &updates, err) < 0)
				return NULL;
			conflict = (struct rebase_conflict){ 0 };
		}
		if (!path || *stage < '1' || *stage > '3' || !repo_is_id(id))
			break;
		conflict.path = path;
		conflict.modes[*stage - '1'] = mode;
		conflict.ids[*stage - '1'] = id;
	}
	if (repo_run(&scratch, GIT("read-tree", tree), NULL, NULL, err) < 0 ||
	    repo_run(&scratch, GIT("update-index", "-z", "--index-info"), &updates, NULL, err) < 0)
		return NULL;
	return repo_line(&scratch, GIT("write-tree"), NULL, err);
}

/*
 * Before git 2.40, merge-tree has no --merge-base. A temporary commit that has the new parent's
 * tree and the commit's old parent makes git choose that parent as the merge base.
 */
static char *merge(const struct rebase *rebase, const char *id, const struct commit *commit,
		   const char *onto_tree, struct error *err)
{
	scoped_free char *temporary =
		repo_commit_tree(rebase->repo, onto_tree, commit->parent, "stand-in", err);
	scoped_buffer listing = { 0 };
	const char *tree;
	size_t at = 0;
	int is_clean;

	if (!temporary)
		return NULL;
	is_clean = repo_ask(rebase->repo,
			    GIT("merge-tree", "--write-tree", "-z", "--no-messages",
				"--allow-unrelated-histories", temporary, id),
			    &listing, err);
	tree = is_clean < 0 ? NULL : repo_next_field(&listing, &at, '\0');
	if (!tree || !repo_is_id(tree)) {
		error_set(err, "git could not merge commit %.10s; rebasing needs git 2.38 or later",
			  id);
		return NULL;
	}
	return is_clean ? xstrdup(tree) : resolve_all(rebase, tree, &listing, at, err);
}

static int replay(struct rebase *rebase, const char *id, char **tip, struct error *err)
{
	scoped(commit_free) struct commit commit = { 0 }, onto = { 0 }, parent = { 0 };
	scoped_free char *tree = NULL;
	char *copy;

	if (read_commit(&commit, rebase->repo, id, err) < 0 ||
	    read_commit(&onto, rebase->repo, *tip, err) < 0 ||
	    (commit.parent && read_commit(&parent, rebase->repo, commit.parent, err) < 0) ||
	    !(tree = merge(rebase, id, &commit, onto.tree, err)))
		return -1;
	/* A commit that was already empty is kept, as git rebase does. */
	if (text_equal(tree, onto.tree) && !text_equal(commit.tree, parent.tree)) {
		rebase->dropped++;
		return 0;
	}
	if (!(copy = write_copy(rebase->repo, &commit, tree, *tip, err)))
		return -1;
	free(*tip);
	*tip = copy;
	rebase->replayed++;
	return 0;
}

char *rebase_commits(struct rebase *rebase, const struct strlist *commits, const char *onto,
		     struct error *err)
{
	char *tip = xstrdup(onto);

	for (size_t i = 0; i < commits->count; i++) {
		progress_report("rebasing commits", i, commits->count);
		if (replay(rebase, commits->items[i], &tip, err) < 0) {
			free(tip);
			return NULL;
		}
	}
	return tip;
}
