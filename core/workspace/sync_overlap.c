#include "core/workspace/sync_overlap.h"

#include "core/git/follow_index.h"
#include "core/git/objects.h"
#include "core/util/path.h"
#include "core/workspace/text_diff.h"

#define DISPLACED_SUBJECT "Staged changes that a sync replaced"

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

/*
 * Returns the digest of the jail's file after the sync, or an empty one after a conflict or
 * deletion.
 */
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
static int merge_blobs(const struct overlap_context *self, const struct rebase_conflict *conflict,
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
	scoped_buffer id = { 0 };
	int result;

	if (!file_state_is_file(&base.state) || !*self->last->first_head)
		return 0;
	if ((result = repo_ask(&self->jail, GIT("rev-parse", "-q", "--verify", name), &id, err)) <=
	    0)
		return result < 0 ? -1 : 1;
	sides.ids[0] = repo_next_field(&id, &(size_t){ 0 }, '\n');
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
int overlap_resolve(void *context, const struct rebase_conflict *conflict, char entry[72],
		    struct error *err)
{
	const struct overlap_context *self = context;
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

	if (!is_shared && (is_shared = was_dirty(self->move, conflict->path, path, err)) < 0)
		return -1;
	self->move->lost_to_conflict |= step && step->conflict;
	if ((!is_shared || !self->is_checked_out) && !(step && step->conflict) &&
	    !strlist_has(&self->move->conflicts, line))
		strlist_add(&self->move->conflicts, line);
	return conflict->ids[1] && conflict->ids[2] ? merge_blobs(self, conflict, path, entry, err)
						    : 0;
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

/*
 * Returns 1 if the staged content is also in the user's repository or in the jail's working file.
 */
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
	return present.count || text_equal(working.hex, digest_of_first(&sides).hex);
}

int overlap_merge_staged(void *context, const char *path, const char *base, const char *staged,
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

/* No ref points to this commit, so review lists it as an unreferenced commit. */
int overlap_commit_displaced(void *context, struct error *err)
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
	self->displaced_commit = repo_commit_tree(&staging, tree, head, DISPLACED_SUBJECT, err);
	return self->displaced_commit ? 0 : -1;
}
