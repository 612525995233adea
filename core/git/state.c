#include "core/git/state.h"

#include "core/util/file.h"
#include "core/util/path.h"

int repo_read_head(struct repo_state *state, const struct repo *repo, struct error *err)
{
	if (!(state->branch = repo_ask_line(repo, GIT("symbolic-ref", "-q", "HEAD"), err)) ||
	    !(state->head = repo_ask_line(repo, GIT("rev-parse", "-q", "--verify", "HEAD"), err)))
		return -1;
	return 0;
}

/* Each line is "*" or " " for whether it is checked out, the id, the name, and any target. */
static void take_refs(struct repo_state *state, struct buffer *listing)
{
	size_t at = 0;

	for (char *line; (line = repo_next_field(listing, &at, '\n')) && *line;) {
		char *rest = line + 1;
		const char *id = strsep(&rest, " "), *name = strsep(&rest, " ");

		if (!rest || *rest || !repo_is_id(id) || text_equal(name, "refs/stash"))
			continue;
		free(table_put(&state->refs, name, xstrdup(id)));
		if (*line == '*' && !state->head) {
			state->branch = xstrdup(name);
			state->head = xstrdup(id);
		}
	}
}

int repo_read_state(struct repo_state *state, const struct repo *repo, struct error *err)
{
	scoped_buffer listing = { 0 };

	if (repo_run(repo,
		     GIT("for-each-ref", "--format=%(HEAD)%(objectname) %(refname) %(symref)"),
		     NULL, &listing, err) < 0)
		return -1;
	take_refs(state, &listing);
	if (!state->head && repo_read_head(state, repo, err) < 0)
		return -1;
	return repo_diff(&state->staged, repo, state->head, NULL, err);
}

static void set_side(char out[72], const char *mode, const char *id)
{
	snprintf(out, 72, "%.6s %.64s", mode, id);
	if (text_equal(mode, "000000"))
		*out = '\0';
}

int repo_parse_diff(struct buffer *listing, repo_change_fn *take, void *context, struct error *err)
{
	size_t at = 0;

	for (char *line, *path; (line = repo_next_field(listing, &at, '\0')) &&
				(path = repo_next_field(listing, &at, '\0'));) {
		char modes[2][7], ids[2][65];
		struct tree_change change;

		/* An unmerged path has several index entries, and is skipped. */
		if (text_ends(line, " U"))
			continue;
		if (sscanf(line, ":%6s %6s %64s %64s", modes[0], modes[1], ids[0], ids[1]) != 4)
			return error_set(err, "git listed a change of %s in an unknown format",
					 path);
		set_side(change.before, modes[0], ids[0]);
		set_side(change.after, modes[1], ids[1]);
		take(context, path, &change);
	}
	return 0;
}

static void put_change(void *table, const char *path, const struct tree_change *change)
{
	struct tree_change *copy = xcalloc(1, sizeof(*copy));

	*copy = *change;
	free(table_put(table, path, copy));
}

int repo_diff(struct table *out, const struct repo *repo, const char *from, const char *to,
	      struct error *err)
{
	scoped_free char *empty = NULL;
	scoped_buffer listing = { 0 };

	if ((!*from || (to && !*to)) &&
	    !(empty = repo_line(repo, GIT("hash-object", "-t", "tree", "--stdin"), NULL, err)))
		return -1;
	from = *from ? from : empty;
	if (repo_run(repo,
		     to ? GIT("diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none",
			      from, *to ? to : empty, "--")
			: GIT("diff-index", "--cached", "--ita-invisible-in-index", "-z",
			      "--no-renames", "--ignore-submodules=none", from, "--"),
		     NULL, &listing, err) < 0)
		return -1;
	return repo_parse_diff(&listing, put_change, out, err);
}

void repo_state_to_json(const struct repo_state *state, json_t *object)
{
	scoped_strlist refs = { 0 }, staged = { 0 };

	table_foreach(entry, &state->refs)
		strlist_adopt(&refs, xasprintf("%s %s", entry->key, (const char *)entry->value));
	table_foreach(entry, &state->staged) {
		const struct tree_change *change = entry->value;

		strlist_adopt(&staged,
			      xasprintf("%s,%s,%s", change->before, change->after, entry->key));
	}
	strlist_sort(&refs);
	strlist_sort(&staged);
	field_set_text(object, "branch", state->branch);
	field_set_text(object, "head", state->head);
	field_set_list(object, "refs", &refs);
	field_set_list(object, "staged", &staged);
}

void repo_state_from_json(struct repo_state *state, const json_t *object)
{
	scoped_strlist refs = { 0 }, staged = { 0 };

	state->branch = field_bytes_or_empty(object, "branch");
	state->head = field_bytes_or_empty(object, "head");
	field_list(object, "refs", &refs);
	field_list(object, "staged", &staged);
	for (size_t i = 0; i < refs.count; i++) {
		char *id = refs.items[i];
		const char *name = strsep(&id, " ");

		if (id)
			free(table_put(&state->refs, name, xstrdup(id)));
	}
	for (size_t i = 0; i < staged.count; i++) {
		char *path = staged.items[i];
		const char *before = strsep(&path, ","), *after = strsep(&path, ",");
		struct tree_change change = { 0 };

		if (!path)
			continue;
		snprintf(change.before, sizeof(change.before), "%s", before);
		snprintf(change.after, sizeof(change.after), "%s", after);
		put_change(&state->staged, path, &change);
	}
}

bool repo_state_equal(const struct repo_state *a, const struct repo_state *b)
{
	scoped_json *left = json_object(), *right = json_object();

	repo_state_to_json(a, left);
	repo_state_to_json(b, right);
	return json_equal(left, right);
}

void repo_state_free(struct repo_state *state)
{
	free(state->branch);
	free(state->head);
	table_free(&state->refs, free);
	table_free(&state->staged, free);
	*state = (struct repo_state){ 0 };
}

void repo_state_list_tips(struct strlist *out, const struct repo_state *state)
{
	if (*state->head)
		strlist_add(out, state->head);
	table_foreach(entry, &state->refs)
		strlist_add(out, entry->value);
}

const char *branch_short_name(const char *branch)
{
	return text_starts(branch, BRANCH_PREFIX) ? branch + strlen(BRANCH_PREFIX)
	       : *branch			  ? branch
						  : "a detached HEAD";
}

int repo_is_ancestor(const struct repo *repo, const char *older, const char *newer,
		     struct error *err)
{
	if (!*older || !*newer || text_equal(older, newer))
		return !*older || text_equal(older, newer);
	return repo_ask(repo, GIT("merge-base", "--is-ancestor", older, newer), NULL, err);
}

int repo_filter_present(struct strlist *out, const struct repo *repo, const struct strlist *ids,
			struct error *err)
{
	scoped_buffer input = { 0 }, output = { 0 };
	size_t at = 0;

	for (size_t i = 0; i < ids->count; i++)
		if (repo_is_id(ids->items[i]))
			buffer_printf(&input, "%s\n", ids->items[i]);
	if (input.length && repo_run(repo, GIT("cat-file", "--batch-check=%(objectname)"), &input,
				     &output, err) < 0)
		return -1;
	for (const char *line; (line = repo_next_field(&output, &at, '\n'));)
		if (repo_is_id(line))
			strlist_add(out, line);
	return 0;
}

int repo_has_object(const struct repo *repo, const char *id, struct error *err)
{
	scoped_strlist present = { 0 };

	return repo_filter_present(&present, repo, &(struct strlist){ (char **)&id, 1 }, err) < 0
		       ? -1
		       : present.count > 0;
}

int repo_list_commits(struct strlist *out, const struct repo *repo, const char *const *argv,
		      const char *tip, const struct strlist *excluded, struct error *err)
{
	scoped_buffer input = { 0 }, output = { 0 };
	scoped_strlist words = { 0 };

	if (!*tip)
		return 0;
	strlist_split(&words, "rev-list --ignore-missing", " ");
	while (*argv)
		strlist_add(&words, *argv++);
	strlist_add(&words, "--stdin");
	buffer_printf(&input, "%s\n", tip);
	for (size_t i = 0; i < excluded->count; i++)
		if (*excluded->items[i])
			buffer_printf(&input, "^%s\n", excluded->items[i]);
	if (repo_run(repo, (const char *const *)words.items, &input, &output, err) < 0)
		return -1;
	strlist_split(out, buffer_text(&output), "\n");
	return 0;
}

char *repo_commit_tree(const struct repo *repo, const char *tree, const char *parent,
		       const char *message, struct error *err)
{
	return repo_line(repo,
			 parent && *parent ? GIT("commit-tree", "-m", message, "-p", parent, tree)
					   : GIT("commit-tree", "-m", message, tree),
			 NULL, err);
}

const char *repo_operation(int dir, const char *git_dir)
{
	static const char *const signs[][2] = {
		{ "MERGE_HEAD", "a merge" },
		{ "rebase-merge", "a rebase" },
		{ "rebase-apply", "a rebase" },
		{ "BISECT_LOG", "a bisect" },
		{ "CHERRY_PICK_HEAD", "a cherry-pick" },
		{ "REVERT_HEAD", "a revert" },
		{ "sequencer", "a cherry-pick" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(signs); i++) {
		scoped_free char *path = path_join(git_dir, signs[i][0]);

		if (file_stat_beneath(dir, path, &(struct stat){ 0 }) == 0)
			return signs[i][1];
	}
	return NULL;
}

void index_add_update(struct buffer *out, const char *path, const char *entry, const char *id)
{
	buffer_printf(out, "%s%s\t%s", *entry ? entry : "0 ", *entry ? "" : id, path);
	buffer_add_byte(out, '\0');
}
