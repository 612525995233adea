#include "core/workspace/sync_git.h"

#include "core/base/file.h"
#include "core/base/path.h"
#include "core/git/blobs.h"
#include "core/git/follow_index.h"
#include "core/git/rebase.h"
#include "core/git/scratch.h"
#include "core/git/transfer.h"
#include "core/workspace/text.h"

#define DISPLACED_SUBJECT "Staged changes that a sync replaced"

static int bring_objects(struct repo_move *self, struct error *err)
{
	const struct repo_state *host = &self->host->state;
	scoped_strlist all = { 0 }, present = { 0 }, missing = { 0 }, known = { 0 };
	size_t next = 0;

	if (*host->head)
		strlist_add(&all, host->head);
	table_foreach(entry, &host->refs)
		if (!text_equal(entry->value, table_get(&self->last->state.refs, entry->key)))
			strlist_add(&all, entry->value);
	table_foreach(entry, &host->staged) {
		const char *after = ((const struct tree_change *)entry->value)->after;

		if (*after && !text_starts(after, MODE_GITLINK))
			strlist_add(&all, repo_entry_id(after));
	}
	if (repo_filter_present(&present, &self->jail, &all, err) < 0)
		return -1;
	for (size_t i = 0; i < all.count; i++)
		if (next < present.count && text_equal(all.items[i], present.items[next]))
			next++;
		else
			strlist_add(&missing, all.items[i]);
	self->has_new_objects = missing.count > 0;
	repo_state_list_tips(&known, &self->now);
	if (*self->last->state.head &&
	    repo_filter_present(&known, &self->jail,
				&(struct strlist){ &self->last->state.head, 1 }, err) < 0)
		return -1;
	return transfer_objects(&self->jail, &self->host->host, &missing, &known, false,
				self->files->overlay->session->dir, err);
}

/* The ancestor, our side and their side of a merge. A side without an id is empty. */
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

struct resolving {
	struct repo_move *move;
	const struct repo *repo;
	bool is_checked_out;
};

/* What the jail's file will hold after the sync, if that has all of the user's edits. */
static struct digest working_digest(const struct file_plan *files, const char *path)
{
	const struct file_step *step = file_plan_find(files, path);
	struct file_state state = { 0 };
	struct error unused;

	if (step && (step->conflict || step->action == FILE_DELETE))
		return state.digest;
	if (step && (step->action == FILE_COPY || step->action == FILE_MERGED))
		return step->wanted.digest;
	file_state_hash(&state, files->rewriter->view, path, &unused);
	return state.digest;
}

/* Where the sides overlap, the jail's wins only if that gives just what its file will hold. */
static int merge_blobs(const struct resolving *self, const struct rebase_conflict *conflict,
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

/*
 * Once the user has applied or merged a part of a file, or the jail has built on their saves, the
 * commits of both sides overlap although the files agree. That is no conflict: the files have all
 * of both, and what a commit loses here shows as uncommitted.
 */
static int resolve(void *context, const struct rebase_conflict *conflict, char entry[72],
		   struct error *err)
{
	const struct resolving *self = context;
	const struct file_plan *files = self->move->files;
	scoped_free char *path = path_join(self->move->host->path, conflict->path);
	const struct base_history *history = bases_get(&files->overlay->bases, path);
	const struct file_step *step = file_plan_find(files, path);
	bool is_shared = (step && step->is_absorbed) ||
			 (history && (history->was_exported || history->was_synced));
	scoped_free char *line = xasprintf("%s: a commit of the jail conflicts with yours", path);

	self->move->lost_to_conflict |= step && step->conflict;
	if ((!is_shared || !self->is_checked_out) && !(step && step->conflict) &&
	    !strlist_has(&self->move->conflicts, line))
		strlist_add(&self->move->conflicts, line);
	return conflict->ids[1] && conflict->ids[2] ? merge_blobs(self, conflict, path, entry, err)
						    : 0;
}

static int open_scratch(struct repo_move *self, struct repo *scratch, struct error *err)
{
	scoped_free char *objects =
		xasprintf("%s/%s/objects", self->files->overlay->session->workspace,
			  self->last->git_common_dir);

	if (!self->scratch && !(self->scratch = scratch_make(self->jail.root, err)))
		return -1;
	scratch_borrow(scratch, &self->jail, self->scratch, objects);
	return 0;
}

static char *rebase(struct repo_move *self, const struct strlist *commits, const char *tip,
		    struct error *err)
{
	scoped_repo scratch = { 0 };
	struct resolving resolving = { self, &scratch, text_equal(tip, self->now.head) };
	struct rebase job = { &scratch, .resolve = resolve, .context = &resolving };
	scoped_free char *index = NULL;
	char *result;

	if (open_scratch(self, &scratch, err) < 0)
		return NULL;
	index = path_join(self->scratch, "index");
	job.scratch_index = index;
	if (!(result = rebase_commits(&job, commits, self->host->state.head, err)))
		return NULL;
	strlist_add(&self->rebased, result);
	strlist_add(&self->superseded, tip);
	self->replayed += job.replayed;
	if (!self->lost_to_conflict && !self->conflicts.count)
		self->dropped += job.dropped;
	return result;
}

/* Where a tip of the jail belongs now that the host's HEAD has moved. To free, or NULL. */
static char *carry(struct repo_move *self, const char *tip, struct error *err)
{
	char *old = self->last->state.head, *new = self->host->state.head;
	const struct strlist excluded = { (char *[]){ old, new }, 2 };
	scoped_strlist commits = { 0 };
	int is_on_top;

	if (text_equal(old, new) || !*new)
		return xstrdup(tip);
	if (text_equal(tip, old) || text_equal(tip, new))
		return xstrdup(new);
	if ((is_on_top = repo_is_ancestor(&self->jail, new, tip, err)) > 0)
		is_on_top = repo_is_ancestor(&self->jail, old, new, err);
	if (is_on_top)
		return is_on_top < 0 ? NULL : xstrdup(tip);
	if (repo_list_commits(&commits, &self->jail,
			      GIT("--reverse", "--topo-order", "--no-merges"), tip, &excluded,
			      err) < 0)
		return NULL;
	self->needs_rebase |= commits.count && !self->may_rebase;
	return commits.count && self->may_rebase ? rebase(self, &commits, tip, err) : xstrdup(new);
}

/* HEAD stays on another branch of the host, and on one that the jail has started from there. */
static int is_carried(const struct repo_move *self, struct error *err)
{
	const struct repo_state *last = &self->last->state, *now = &self->now;
	scoped_strlist tips = { 0 }, own = { 0 }, all = { 0 };
	int result;

	if (text_equal(now->branch, last->branch) ||
	    text_equal(now->branch, self->host->state.branch))
		return 1;
	if (table_has(&last->refs, now->branch) && !strlist_has(&self->last->own_refs, now->branch))
		return text_equal(now->head, last->head);
	if ((result = repo_is_ancestor(&self->jail, last->head, now->head, err)) != 0)
		return result;
	table_foreach(entry, &last->refs)
		if (!strlist_has(&self->last->own_refs, entry->key))
			strlist_add(&tips, entry->value);
	if (repo_list_commits(&own, &self->jail, GIT("--count"), now->head, &tips, err) < 0 ||
	    repo_list_commits(&all, &self->jail, GIT("--count"), now->head,
			      &(struct strlist){ (char *[]){ last->head }, 1 }, err) < 0)
		return -1;
	return own.count && all.count && text_equal(own.items[0], all.items[0]);
}

/* A branch of the jail's own that has the new name is not overwritten. */
static const char *choose_branch(const struct repo_move *self)
{
	const struct repo_state *last = &self->last->state, *host = &self->host->state;
	const char *there = table_get(&self->now.refs, host->branch);

	return text_equal(self->now.branch, last->branch) &&
			       (!there || text_equal(there, host->head) ||
				text_equal(there, self->now.head) ||
				text_equal(there, table_get(&last->refs, host->branch)))
		       ? host->branch
		       : self->now.branch;
}

/* refs/heads/a and refs/heads/a/b cannot both exist. */
static bool collides(const struct repo_move *self, const char *name)
{
	table_foreach(entry, &self->now.refs)
		if ((path_beneath(name, entry->key) || path_beneath(entry->key, name)) &&
		    !text_equal(entry->value, table_get(&self->last->state.refs, entry->key)))
			return true;
	return false;
}

static void add_update(struct repo_move *self, const char *name, const char *new)
{
	const char *old = table_get(&self->now.refs, name);

	if (old && !text_equal(old, new))
		buffer_printf(&self->ref_updates, "update %s %s %s\n", name, new, old);
	else if (!old && *new && !collides(self, name))
		buffer_printf(&self->ref_updates, "create %s %s\n", name, new);
}

static int plan_ref(struct repo_move *self, const char *name, const char *host, struct error *err)
{
	const char *last = table_get(&self->last->state.refs, name);
	const char *jail = table_get(&self->now.refs, name);
	scoped_free char *carried = NULL;

	if (jail && !last && !text_starts(name, "refs/remotes/"))
		strlist_add(&self->own_refs, name);
	if (text_equal(name, self->branch))
		return 0;
	/* The jail's commits have gone along to the branch that the user switched to. */
	if (text_equal(name, self->now.branch) && text_equal(name, self->last->state.branch)) {
		add_update(self, name, host);
	} else if (text_equal(host, last)) {
		return 0;
	} else if (text_equal(jail, last) || (!jail && !last) ||
		   text_starts(name, "refs/remotes/")) {
		add_update(self, name, host);
	} else if (jail && text_equal(name, self->last->state.branch) &&
		   text_equal(name, self->host->state.branch)) {
		carried = text_equal(jail, self->now.head) && self->is_carried
				  ? xstrdup(self->head)
				  : carry(self, jail, err);
		if (!carried)
			return -1;
		add_update(self, name, carried);
	}
	return 0;
}

int repo_move_plan(struct repo_move *self, struct error *err)
{
	const struct rewriter *rewriter = self->files->rewriter;
	int carried;

	self->jail = repo_in_jail(rewriter->root, rewriter->session->workspace, self->host->path);
	if (repo_disable_filters(&self->jail, err) < 0 ||
	    repo_read_state(&self->now, &self->jail, err) < 0 || bring_objects(self, err) < 0 ||
	    (carried = is_carried(self, err)) < 0)
		return -1;
	self->is_carried = carried;
	self->branch = xstrdup(choose_branch(self));
	if (!(self->head = carried ? carry(self, self->now.head, err) : xstrdup(self->now.head)))
		return -1;
	table_foreach(entry, &self->host->state.refs)
		if (plan_ref(self, entry->key, entry->value, err) < 0)
			return -1;
	if (*self->branch)
		add_update(self, self->branch, self->head);
	return 0;
}

/* They go apart from the rest, since git cannot delete a ref and make one beneath it at once. */
static int delete_refs(const struct repo_move *self, struct error *err)
{
	scoped_buffer input = { 0 };

	table_foreach(entry, &self->last->state.refs)
		if (!table_has(&self->host->state.refs, entry->key) &&
		    text_equal(entry->value, table_get(&self->now.refs, entry->key)) &&
		    !text_equal(entry->key, self->branch) &&
		    !strlist_has(&self->last->own_refs, entry->key))
			buffer_printf(&input, "delete %s %s\n", entry->key,
				      (const char *)entry->value);
	return input.length ? repo_run(&self->jail, GIT("update-ref", "--stdin"), &input, NULL, err)
			    : 0;
}

static int move_refs(const struct repo_move *self, struct error *err)
{
	static const char reason[] = "fumehood sync";
	const struct repo_state *now = &self->now;

	if (!*self->branch && (*now->branch || !text_equal(self->head, now->head)) &&
	    repo_run(&self->jail,
		     GIT("update-ref", "--no-deref", "-m", reason, "HEAD", self->head, now->head),
		     NULL, NULL, err) < 0)
		return -1;
	if (delete_refs(self, err) < 0 ||
	    (self->ref_updates.length &&
	     repo_run(&self->jail, GIT("update-ref", "-m", reason, "--stdin"), &self->ref_updates,
		      NULL, err) < 0))
		return -1;
	return !*self->branch || text_equal(self->branch, now->branch)
		       ? 0
		       : repo_run(&self->jail,
				  GIT("symbolic-ref", "-m", reason, "HEAD", self->branch), NULL,
				  NULL, err);
}

/*
 * Where the sides overlap, the user's wins, or the jail's next commit would undo it. Returns 1 if
 * nothing was lost.
 */
static int merge_entries(const struct repo *repo, const char *const entries[3],
			 char merged_entry[72], struct error *err)
{
	scoped(sides_free) struct sides sides = { 0 };
	scoped_buffer merged = { 0 };
	scoped_free char *mode = xstrdup(entries[1]);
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
	return write_entry(merged_entry, repo, mode, &merged, err) < 0 ? -1 : result;
}

/* Returns 1 if the staged content is in the user's repository, or was the jail's file too. */
static int is_elsewhere(const struct repo_move *self, const char *path, const char *staged,
			struct error *err)
{
	scoped_free char *whole = path_join(self->host->path, path);
	const struct file_step *step = file_plan_find(self->files, whole);
	scoped(sides_free) struct sides sides = { .ids = { repo_entry_id(staged) } };
	const struct digest working = step && *step->jail.digest.hex
					      ? step->jail.digest
					      : working_digest(self->files, whole);
	scoped_strlist present = { 0 };

	if (read_sides(&sides, &self->jail, err) < 0 ||
	    repo_filter_present(&present, &self->host->host,
				&(struct strlist){ (char **)sides.ids, 1 }, err) < 0)
		return -1;
	return present.count ||
	       text_equal(working.hex,
			  hash_bytes(buffer_text(sides.bytes), sides.bytes->length).hex);
}

static int merge_staged(void *context, const char *path, const char *base, const char *staged,
			char entry[72], struct error *err)
{
	struct repo_move *self = context;
	int is_kept =
		merge_entries(&self->jail, (const char *[]){ base, entry, staged }, entry, err);

	if (is_kept == 0 && *staged && !text_starts(staged, MODE_GITLINK) &&
	    (is_kept = is_elsewhere(self, path, staged, err)) == 0)
		index_add_update(&self->displaced, path, staged, "");
	return MIN(is_kept, 0);
}

/* No ref leads to this commit, and so review lists it among the jail's other work. */
static int commit_displaced(void *context, struct error *err)
{
	struct repo_move *self = context;
	const char *head = self->now.head;
	scoped_free char *index = NULL, *tree = NULL;
	scoped_repo staging = { 0 };

	if (!self->displaced.length)
		return 0;
	if (!self->scratch && !(self->scratch = scratch_make(self->jail.root, err)))
		return -1;
	index = path_join(self->scratch, "staged");
	staging = repo_with(&self->jail, "GIT_INDEX_FILE", index);
	if (repo_run(&staging, GIT("read-tree", *head ? head : "--empty"), NULL, NULL, err) < 0 ||
	    repo_run(&staging, GIT("update-index", "-z", "--index-info"), &self->displaced, NULL,
		     err) < 0 ||
	    !(tree = repo_line(&staging, GIT("write-tree"), NULL, err)))
		return -1;
	self->displaced_commit =
		repo_line(&staging,
			  *head ? GIT("commit-tree", "-m", DISPLACED_SUBJECT, "-p", head, tree)
				: GIT("commit-tree", "-m", DISPLACED_SUBJECT, tree),
			  NULL, err);
	return self->displaced_commit ? 0 : -1;
}

/* The index moves before HEAD, since the old index on the new HEAD would undo the user's commit. */
int repo_move_run(struct repo_move *self, struct error *err)
{
	const struct index_move index = { &self->jail,	      &self->now,
					  self->head,	      &self->last->state,
					  &self->host->state, merge_staged,
					  commit_displaced,   self };
	scoped_strlist known = { 0 };
	scoped_repo scratch = { 0 };

	strlist_add(&known, self->host->state.head);
	strlist_extend(&known, &self->superseded);
	if (self->rebased.count &&
	    (open_scratch(self, &scratch, err) < 0 ||
	     transfer_objects(&self->jail, &scratch, &self->rebased, &known, false,
			      self->files->overlay->session->dir, err) < 0))
		return -1;
	if ((self->is_carried && follow_index(&index, err) < 0) || move_refs(self, err) < 0)
		return -1;
	strlist_extend(&self->last->own_refs, &self->own_refs);
	/* After a conflict, the old commits may be all that has the jail's side of it. */
	if (!self->conflicts.count && !self->lost_to_conflict)
		strlist_extend(&self->last->superseded, &self->superseded);
	return 0;
}

void repo_move_free(struct repo_move *self)
{
	scratch_remove(self->jail.root, self->scratch);
	free(self->scratch);
	repo_free(&self->jail);
	repo_state_free(&self->now);
	free(self->branch);
	free(self->head);
	buffer_free(&self->ref_updates);
	buffer_free(&self->displaced);
	free(self->displaced_commit);
	strlist_free(&self->own_refs);
	strlist_free(&self->superseded);
	strlist_free(&self->rebased);
	strlist_free(&self->conflicts);
}
