#include "core/workspace/sync_rebase.h"

#include "core/git/objects.h"
#include "core/util/path.h"
#include "core/util/progress.h"
#include "core/workspace/text_diff.h"

#define DISPLACED_SUBJECT "Staged changes that a sync replaced"

/* The rebase of one tip. */
struct rebase {
	struct repo_move *move;
	const struct repo *repo;
	bool is_checked_out;
	size_t dropped; /* A commit is dropped if the new parent has its changes. */
};

/* A path that git could not merge. A side that lacks it has a NULL id. */
struct rebase_conflict {
	const char *path;
	char *modes[3], *ids[3]; /* The common ancestor's, the new parent's, and the commit's. */
};

/* The base, our side and their side of a merge. A side without an id is empty. */
struct sides {
	const char *ids[3];
	struct buffer bytes[3];
	size_t text_count;
};

static void sides_free(struct sides *sides)
{
	for (size_t i = 0; i < ARRAY_SIZE(sides->bytes); i++)
		buffer_free(&sides->bytes[i]);
}

static int take_side(void *context, const char *id, const char *data, size_t length,
		     struct error *err UNUSED)
{
	struct sides *sides = context;

	for (size_t i = 0; i < ARRAY_SIZE(sides->ids); i++) {
		if (text_equal(sides->ids[i], id)) {
			buffer_truncate(&sides->bytes[i], 0);
			buffer_add(&sides->bytes[i], data, length);
		}
	}
	sides->text_count += !memchr(data, '\0', length);
	return 0;
}

/* Returns 1 if all of them are text. */
static int read_sides(struct sides *sides, const struct repo *repo, struct error *err)
{
	scoped_strlist ids = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(sides->ids); i++)
		if (sides->ids[i])
			strlist_add(&ids, sides->ids[i]);
	return repo_read_blobs(repo, &ids, TEXT_SIZE_MAX, take_side, sides, err) < 0
		       ? -1
		       : sides->text_count == ids.count;
}

static struct digest digest_of_first(const struct sides *sides)
{
	return hash_bytes(buffer_text(&sides->bytes[0]), sides->bytes[0].length);
}

static int merge_sides(struct buffer *out, const struct sides *sides, enum favour favour,
		       struct error *err)
{
	buffer_truncate(out, 0);
	return text_merge(out, &sides->bytes[0], &sides->bytes[1], &sides->bytes[2], favour, err);
}

static int write_entry(char entry[72], const struct repo *repo, const char *mode,
		       const struct buffer *bytes, struct error *err)
{
	scoped_free char *id =
		repo_line(repo, GIT("hash-object", "-w", "--no-filters", "--stdin"), bytes, err);

	if (id)
		snprintf(entry, 72, "%.6s %s", mode, id);
	return id ? 0 : -1;
}

/* The digest of the jail's file after the sync. It is empty after a conflict or deletion. */
static struct digest working_digest(const struct file_plan *files, const char *path)
{
	const struct file_step *step = file_plan_find(files, path);
	struct file_state state = { 0 };
	struct error unused;

	if (step && (step->conflict || step->action == FILE_DELETE))
		return state.digest;
	if (step && (step->action == FILE_COPY || step->action == FILE_MERGED))
		return step->wanted.digest;
	file_state_hash(&state, files->jail_fs->view, path, &unused);
	return state.digest;
}

/* In conflicting lines, the jail's side wins only if the result then equals its working file. */
static int merge_blobs(const struct rebase *self, const struct rebase_conflict *conflict,
		       const char *path, char entry[72], struct error *err)
{
	const struct digest working = working_digest(self->move->files, path);
	scoped(sides_free) struct sides sides = { 0 };
	scoped_buffer merged = { 0 };
	int is_text;

	for (size_t i = 0; i < ARRAY_SIZE(sides.ids); i++)
		if ((sides.ids[i] = conflict->ids[i]) && !text_starts(conflict->modes[i], "100"))
			return 0;
	if ((is_text = read_sides(&sides, self->repo, err)) <= 0)
		return is_text;
	if (merge_sides(&merged, &sides, FAVOUR_THEIRS, err) < 0 ||
	    (!text_equal(hash_bytes(buffer_text(&merged), merged.length).hex, working.hex) &&
	     merge_sides(&merged, &sides, FAVOUR_OURS, err) < 0))
		return -1;
	return write_entry(entry, self->repo, conflict->modes[1], &merged, err);
}

/* Whether the session began with uncommitted work of the user's in this file. */
static int was_dirty(const struct repo_move *self, const char *within, const char *path,
		     struct error *err)
{
	scoped_free char *name = xasprintf("%s:%s", self->last->first_head, within);
	struct base base = overlay_snapshot_base(self->files->overlay, path);
	scoped(sides_free) struct sides sides = { 0 };
	scoped_free char *id = NULL;
	int result;

	if (!file_state_is_file(&base.state) || !*self->last->first_head)
		return 0;
	sides.ids[0] = id =
		repo_ask_line(&self->jail, GIT("rev-parse", "-q", "--verify", name), err);
	if (!id || !*id)
		return id ? 1 : -1;
	if ((result = read_sides(&sides, &self->jail, err)) <= 0)
		return result;
	return overlay_hash_base(self->files->overlay, path, &base, err) < 0
		       ? -1
		       : !text_equal(base.state.digest.hex, digest_of_first(&sides).hex);
}

/*
 * After the user has applied or merged part of a file, or the jail has built on their edits, the
 * commits of both sides overlap even though the files agree. That is not a conflict: the working
 * file has both sets of edits, and lines that a commit loses here show as uncommitted changes.
 */
static int resolve_conflict(const struct rebase *self, const struct rebase_conflict *conflict,
			    const char *tree, struct buffer *updates, struct error *err)
{
	const struct file_plan *files = self->move->files;
	scoped_free char *path = path_join(self->move->host->path, conflict->path);
	const struct base_history *history = bases_get(&files->overlay->bases, path);
	const struct file_step *step = file_plan_find(files, path);
	int is_shared = (step && step->is_in_host) ||
			(history && (history->was_exported || history->was_synced));
	scoped_free char *line =
		xasprintf("%s: a commit of the jail conflicts with yours; keeping conflicts "
			  "takes your side, and lists that commit as other work",
			  path);
	char entry[72] = "";

	if (!is_shared && (is_shared = was_dirty(self->move, conflict->path, path, err)) < 0)
		return -1;
	self->move->lost_to_conflict |= step && step->conflict;
	if ((!is_shared || !self->is_checked_out) && !(step && step->conflict) &&
	    !strlist_has(&self->move->conflicts, line))
		strlist_add(&self->move->conflicts, line);
	/* The new parent's entry wins unless the two can be merged. */
	if (conflict->ids[1])
		snprintf(entry, sizeof(entry), "%s %s", conflict->modes[1], conflict->ids[1]);
	if (conflict->ids[1] && conflict->ids[2] &&
	    merge_blobs(self, conflict, path, entry, err) < 0)
		return -1;
	index_add_update(updates, conflict->path, entry, tree);
	return 0;
}

/*
 * In conflicting lines the user's side wins, or the jail's next commit would revert it. Returns 1
 * if nothing was lost.
 */
static int merge_entries(const struct repo *repo, const char *const entries[3],
			 char merged_entry[72], struct error *err)
{
	scoped(sides_free) struct sides sides = { 0 };
	scoped_buffer merged = { 0 };
	int result;

	for (size_t i = 0; i < ARRAY_SIZE(sides.ids); i++) {
		if (!text_starts(entries[i], "100"))
			return 0;
		sides.ids[i] = repo_entry_id(entries[i]);
	}
	if ((result = read_sides(&sides, repo, err)) <= 0)
		return result;
	if ((result = merge_sides(&merged, &sides, FAVOUR_NONE, err)) < 0 ||
	    (!result && merge_sides(&merged, &sides, FAVOUR_OURS, err) < 0))
		return -1;
	return write_entry(merged_entry, repo, entries[1], &merged, err) < 0 ? -1 : result;
}

/* Returns 1 if the user's repository or the jail's working file has the staged content too. */
static int is_elsewhere(const struct repo_move *self, const char *path, const char *staged,
			struct error *err)
{
	scoped_free char *whole = path_join(self->host->path, path);
	const struct file_step *step = file_plan_find(self->files, whole);
	scoped(sides_free) struct sides sides = { .ids = { repo_entry_id(staged) } };
	const struct digest working = step && *step->jail.digest.hex
					      ? step->jail.digest
					      : working_digest(self->files, whole);
	int on_host;

	if (read_sides(&sides, &self->jail, err) < 0 ||
	    (on_host = repo_has_object(&self->host->host, sides.ids[0], err)) < 0)
		return -1;
	return on_host || text_equal(working.hex, digest_of_first(&sides).hex);
}

/* Applies index updates to a tree, in a scratch index. Returns the new id, to free, or NULL. */
static char *write_tree(const struct repo_move *self, const struct repo *repo,
			const char *index_name, const char *tree, const struct buffer *updates,
			struct error *err)
{
	scoped_free char *index = path_join(self->scratch, index_name);
	scoped_repo staging = repo_with(repo, "GIT_INDEX_FILE", index);

	if (repo_run(&staging, GIT("read-tree", *tree ? tree : "--empty"), NULL, NULL, err) < 0 ||
	    repo_run(&staging, GIT("update-index", "-z", "--index-info"), updates, NULL, err) < 0)
		return NULL;
	return repo_line(&staging, GIT("write-tree"), NULL, err);
}

/* No ref points to this commit, so review lists it as an unreferenced commit. */
static int commit_displaced(struct repo_move *self, struct error *err)
{
	const char *head = self->now.head;
	scoped_free char *tree = NULL;

	if ((!self->scratch && !(self->scratch = scratch_make(self->jail.root, err))) ||
	    !(tree = write_tree(self, &self->jail, "staged", head, &self->displaced, err)))
		return -1;
	self->displaced_commit = repo_commit_tree(&self->jail, tree, head, DISPLACED_SUBJECT, err);
	return self->displaced_commit ? 0 : -1;
}

struct commit {
	char tree[65], parent[65]; /* The parent is empty for a root commit. */
};

static int read_commit(struct commit *commit, struct buffer *text, const struct repo *repo,
		       const char *id, struct error *err)
{
	if (repo_run(repo, GIT("cat-file", "commit", id), NULL, text, err) < 0)
		return -1;
	if (sscanf(buffer_text(text), "tree %64s\nparent %64s", commit->tree, commit->parent) < 1 ||
	    !repo_is_id(commit->tree) || (*commit->parent && !repo_is_id(commit->parent)))
		return error_set(err, "commit %.10s is damaged", id);
	return 0;
}

/*
 * Copies a commit with its author, committer, message and further parents. A signature would no
 * longer be valid, so it is dropped.
 */
static char *write_copy(const struct repo *repo, const struct buffer *commit, const char *tree,
			const char *parent, struct error *err)
{
	const char *line = commit->data, *end = line + commit->length;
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

static bool is_signed(const struct buffer *commit)
{
	const char *header = strstr(buffer_text(commit), "\ngpgsig");
	const char *message = strstr(buffer_text(commit), "\n\n");

	return header && (!message || header < message);
}

/* After the tree, merge-tree prints "MODE ID STAGE\tPATH" for each side of each conflict. */
static char *resolve_all(const struct rebase *rebase, const char *tree, struct buffer *listing,
			 size_t at, struct error *err)
{
	struct rebase_conflict conflict = { 0 };
	scoped_buffer updates = { 0 };

	for (;;) {
		char *path = repo_next_field(listing, &at, '\0');
		char *mode = strsep(&path, " "), *id = strsep(&path, " ");
		const char *stage = strsep(&path, "\t");

		if (conflict.path && !text_equal(conflict.path, path)) {
			if (resolve_conflict(rebase, &conflict, tree, &updates, err) < 0)
				return NULL;
			conflict = (struct rebase_conflict){ 0 };
		}
		if (!path || *stage < '1' || *stage > '3' || !repo_is_id(id))
			break;
		conflict.path = path;
		conflict.modes[*stage - '1'] = mode;
		conflict.ids[*stage - '1'] = id;
	}
	return write_tree(rebase->move, rebase->repo, "index", tree, &updates, err);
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
	struct commit commit = { 0 }, onto = { 0 }, parent = { 0 };
	scoped_buffer text = { 0 }, unused = { 0 };
	scoped_free char *tree = NULL;
	char *copy;

	if (read_commit(&commit, &text, rebase->repo, id, err) < 0 ||
	    read_commit(&onto, &unused, rebase->repo, *tip, err) < 0 ||
	    (*commit.parent &&
	     read_commit(&parent, &unused, rebase->repo, commit.parent, err) < 0) ||
	    !(tree = merge(rebase, id, &commit, onto.tree, err)))
		return -1;
	/* A commit that was already empty is kept, as git rebase does. */
	if (text_equal(tree, onto.tree) && !text_equal(commit.tree, parent.tree)) {
		rebase->dropped++;
		return 0;
	}
	if (!(copy = write_copy(rebase->repo, &text, tree, *tip, err)))
		return -1;
	free(*tip);
	*tip = copy;
	rebase->move->replayed++;
	rebase->move->lost_signatures += is_signed(&text);
	return 0;
}

char *sync_rebase_commits(struct repo_move *move, const struct repo *scratch,
			  const struct strlist *commits, const char *tip, struct error *err)
{
	struct rebase rebase = { move, scratch, .is_checked_out = text_equal(tip, move->now.head) };
	char *new_tip = xstrdup(move->host->state.head);

	for (size_t i = 0; i < commits->count; i++) {
		progress_report("rebasing commits", i, commits->count);
		if (replay(&rebase, commits->items[i], &new_tip, err) < 0) {
			free(new_tip);
			return NULL;
		}
	}
	strlist_add(&move->rebased, new_tip);
	strlist_add(&move->superseded, tip);
	if (!move->lost_to_conflict && !move->conflicts.count)
		move->dropped += rebase.dropped;
	return new_tip;
}

static const char *after_in(const struct table *changes, const char *path)
{
	const struct tree_change *change = table_get(changes, path);

	return change ? change->after : NULL;
}

/*
 * Plans the index entry of one path. `moved` is the diff from the jail's HEAD to its new HEAD, and
 * `own` the diff from the host's HEAD to that new HEAD.
 */
static int follow_path(struct buffer *updates, struct repo_move *move, const struct table *moved,
		       const struct table *own, const char *path, struct error *err)
{
	const struct tree_change *staged = table_get(&move->now.staged, path);
	const char *committed = after_in(moved, path);
	const char *users_before = after_in(&move->last->state.staged, path);
	const char *users = table_has(own, path) ? NULL : after_in(&move->host->state.staged, path);
	const char *wanted = users ? users : committed ? committed : staged ? staged->before : NULL;
	char merged[72];

	/* The jail has staged something else there, or has unstaged what the user staged. */
	if (!committed &&
	    (staged ? !text_equal(staged->after, users_before) : text_equal(users, users_before)))
		return 0;
	if (committed && staged && !text_equal(staged->after, users_before) &&
	    !text_equal(staged->after, wanted)) {
		const char *entries[] = { users_before ?: staged->before, wanted, staged->after };
		int is_kept;

		snprintf(merged, sizeof(merged), "%s", wanted);
		is_kept = merge_entries(&move->jail, entries, merged, err);
		if (is_kept == 0 && *staged->after && !text_starts(staged->after, MODE_GITLINK) &&
		    (is_kept = is_elsewhere(move, path, staged->after, err)) == 0)
			index_add_update(&move->displaced, path, staged->after, "");
		if (is_kept < 0)
			return -1;
		wanted = merged;
	}
	if (wanted && !(staged && text_equal(wanted, staged->after)))
		index_add_update(updates, path, wanted,
				 *move->head || *wanted || !staged ? move->head
								   : repo_entry_id(staged->after));
	return 0;
}

int sync_rebase_index(struct repo_move *move, struct error *err)
{
	const struct repo_state *host = &move->host->state;
	scoped_owning_table moved = { 0 }, own = { 0 };
	const struct table *changes[] = { &moved, &move->now.staged, &host->staged };
	scoped_table seen = { 0 };
	scoped_buffer updates = { 0 };

	if ((!text_equal(move->now.head, move->head) &&
	     repo_diff(&moved, &move->jail, move->now.head, move->head, err) < 0) ||
	    (host->staged.count && !text_equal(host->head, move->head) &&
	     repo_diff(&own, &move->jail, host->head, move->head, err) < 0))
		return -1;
	for (size_t i = 0; i < ARRAY_SIZE(changes); i++)
		table_foreach(entry, changes[i])
			if (!table_put(&seen, entry->key, &seen) &&
			    follow_path(&updates, move, &moved, &own, entry->key, err) < 0)
				return -1;
	if (!updates.length)
		return 0;
	if (move->displaced.length && commit_displaced(move, err) < 0)
		return -1;
	return repo_run(&move->jail, GIT("update-index", "-z", "--index-info"), &updates, NULL,
			err);
}
