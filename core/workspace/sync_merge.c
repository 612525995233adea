#include "core/workspace/sync_merge.h"

#include "core/util/path.h"
#include "core/workspace/sync_decide.h"
#include "core/workspace/text_diff.h"
#include "core/workspace/tree.h"

#define ANCESTORS_MAX 32
#define SIMILAR_PERCENT 50
#define RENAME_CANDIDATES_MAX 200

/* Reads the jail's file. Returns the same values as text_read. */
static int read_jail(struct text *text, const struct file_plan *plan, const char *path,
		     struct error *err)
{
	struct file_state state;
	scoped_fd int fd = -1;

	return file_state_open(&state, &fd, plan->jail_fs->view, path, err) < 0
		       ? -1
		       : text_read(text, fd, err);
}

/*
 * After the user merges the jail's branch, their file has edits that the jail has since built on.
 * The newest checkpoint whose edits are all in the user's file is then the real merge base.
 */
static int merge_from_checkpoint(struct buffer *out, struct file_plan *plan,
				 const struct file_step *step, const struct text *base,
				 const struct text *host, const struct text *jail,
				 struct error *err)
{
	const struct saved_file *file;

	if (jail_edit_begin(plan->jail_edit, plan->jail_fs, plan->overlay, err) < 0)
		return -1;
	file = checkpoints_latest(&plan->jail_edit->checkpoints, step->path);
	for (int tried = 0;
	     file && tried < ANCESTORS_MAX && !file_state_same(&file->after, &step->ancestor.state);
	     file = file->previous, tried++) {
		const struct base saved = { .state = file->after };
		scoped_text ancestor = { 0 };
		scoped_buffer both = { 0 };
		int result = file_state_is_file(&file->after) && file_state_is_saved(&file->after)
				     ? overlay_read_base(&ancestor, plan->overlay, step->path,
							 &saved, err)
				     : 0;

		/* This also matches if the user has added lines next to the jail's. */
		if (result > 0)
			result = text_contains_edits(base, &ancestor, host, err);
		if (result > 0) {
			result = text_merge(&both, &ancestor.bytes, &host->bytes, &jail->bytes,
					    FAVOUR_NONE, err);
			if (result > 0) {
				buffer_truncate(out, 0);
				buffer_add(out, buffer_text(&both), both.length);
			}
			return result;
		}
		if (result < 0 || file->move)
			return result;
	}
	return 0;
}

/* Stores these bytes as the content that the step writes. */
static int store_merged(const struct file_plan *plan, struct file_step *step,
			const struct buffer *bytes, struct error *err)
{
	step->action = FILE_MERGED;
	return file_state_store_bytes(&step->wanted, plan->overlay->session->dir, bytes, err);
}

static int merge_texts(struct file_plan *plan, struct file_step *step, struct error *err)
{
	scoped_text base = { 0 }, host = { 0 }, jail = { 0 };
	scoped_buffer merged = { 0 };
	int result = overlay_read_base(&base, plan->overlay, step->path, &step->ancestor, err);

	if (result > 0)
		result =
			overlay_read_base(&host, plan->overlay, step->path, &step->base.after, err);
	if (result > 0)
		result = read_jail(&jail, plan, step->path, err);
	if (result == 0)
		step->conflict = "you changed it too, and a binary file cannot be merged";
	if (result <= 0)
		return result;
	result = text_merge(&merged, &base.bytes, &host.bytes, &jail.bytes, FAVOUR_NONE, err);
	if (result == 0) {
		result = merge_from_checkpoint(&merged, plan, step, &base, &host, &jail, err);
		step->is_in_host = result > 0;
	}
	if (result == 0)
		step->conflict = step->ancestor.state.kind == KIND_ABSENT
					 ? "you made a file of that name too"
					 : "you changed the same lines";
	if (result > 0 && buffer_equal(&merged, &jail.bytes) &&
	    step->wanted.kind == step->jail.kind) {
		step->is_in_host = true;
		return 0;
	}
	return result < 0 ? -1 : store_merged(plan, step, &merged, err);
}

static int merge_both_changes(struct file_plan *plan, struct file_step *step,
			      enum file_outcome outcome, struct error *err)
{
	const struct file_state *host = &step->base.after.state;

	if (step->jail.kind == step->ancestor.state.kind) {
		step->wanted.kind = host->kind;
		step->wanted.mode = host->mode;
	}
	if (outcome == FILE_MERGE_LINES)
		return merge_texts(plan, step, err);
	step->action = FILE_MERGED;
	if (outcome == FILE_JAIL_CONTENT &&
	    file_state_store(&step->jail, plan->jail_fs->view, step->path,
			     plan->overlay->session->dir, err) < 0)
		return -1;
	step->wanted.digest = outcome == FILE_JAIL_CONTENT ? step->jail.digest : host->digest;
	return 0;
}

int sync_merge_file(struct file_plan *plan, struct file_step *step, struct error *err)
{
	static const char *const conflicts[] = {
		[FILE_CONFLICT_HOST_DELETED] = "you deleted it, and the jail changed it",
		[FILE_CONFLICT_JAIL_DELETED] = "you changed it, and the jail deleted it",
		[FILE_CONFLICT_SYMLINK] = "you changed it too, and a symlink cannot be merged",
	};
	const struct file_state *host = &step->base.after.state;
	struct file_state unused;
	enum file_outcome outcome;
	int in_snapshot;

	/* In the other order, a write between the two would pass for the snapshot's content. */
	if (file_state_hash(&step->jail, plan->jail_fs->view, step->path, err) < 0 ||
	    (in_snapshot = overlay_stat(plan->overlay, step->path, &unused, err)) < 0)
		return -1;
	outcome = sync_decide_file(in_snapshot && step->ancestor.source == BASE_IN_SNAPSHOT
					   ? NULL
					   : &step->ancestor.state,
				   host, &step->jail);
	step->wanted = *host;
	step->is_in_host = outcome == FILE_ALREADY_EQUAL;
	if (outcome == FILE_TAKE_HOST)
		step->action = file_state_has_content(host) ? FILE_COPY : FILE_DELETE;
	if (outcome == FILE_ALREADY_EQUAL || outcome == FILE_TAKE_HOST)
		return 1;
	/* Build output and git's settings are not merged, and their conflicts block nothing. */
	if (step->is_ignored || git_path_is_inside(step->path))
		return 0;
	step->wanted = step->jail;
	step->conflict = conflicts[outcome];
	if (!step->conflict && merge_both_changes(plan, step, outcome, err) < 0)
		return -1;
	/* Conflict markers cannot show such a conflict, so review has to flag the jail's file. */
	step->base.after.host_changed = step->conflict && step->action == FILE_KEEP;
	return 1;
}

/*
 * Sets *merged to the newest jail commit that is an ancestor of the host's HEAD, if there is one.
 */
static int find_commit(char **merged, const struct repo *jail, const struct host_scan_repo *host,
		       char *last_head, struct error *err)
{
	scoped_strlist own = { 0 }, shared = { 0 };
	scoped_repo_state now = { 0 };
	struct error unused;

	/* Errors are ignored here, because repo_move_plan reports a damaged repository. */
	if (repo_read_head(&now, jail, &unused) < 0 || !*now.head ||
	    text_equal(now.head, last_head))
		return 0;
	if (repo_list_commits(&own, jail, GIT("--topo-order"), now.head,
			      &(struct strlist){ &last_head, 1 }, err) < 0 ||
	    repo_filter_present(&shared, &host->host, &own, err) < 0)
		return -1;
	for (size_t i = 0; i < shared.count; i++) {
		int result = repo_is_ancestor(&host->host, shared.items[i], host->state.head, err);

		if (result > 0 &&
		    (result = repo_is_ancestor(jail, last_head, shared.items[i], err)) > 0)
			*merged = xstrdup(shared.items[i]);
		if (result)
			return MIN(result, 0);
	}
	return 0;
}

/* `entry` is "MODE ID" or "". Returns 0 if it is not a regular file, or is too large. */
static int read_entry(struct text *text, struct file_state *state, const struct repo *repo,
		      const char *entry, struct error *err)
{
	const char *id = strchr(entry, ' ');
	scoped_free char *size = NULL;

	if (id && !text_starts(entry, "100"))
		return 0;
	if (id && !(size = repo_line(repo, GIT("cat-file", "-s", id + 1), NULL, err)))
		return -1;
	if (id && strtoull(size, NULL, 10) > TEXT_SIZE_MAX)
		return 0;
	if (id && repo_run(repo, GIT("cat-file", "blob", id + 1), NULL, &text->bytes, err) < 0)
		return -1;
	text_split(text);
	if (id) {
		state->kind = text_starts(entry, "100755") ? KIND_EXECUTABLE : KIND_FILE;
		state->mode = state->kind == KIND_EXECUTABLE ? 0755 : 0644;
		state->size = (off_t)text->bytes.length;
		state->digest = hash_bytes(buffer_text(&text->bytes), text->bytes.length);
	}
	return 1;
}

/* Whether the jail's file equals the merged file, or contains all of that file's edits. */
static int is_built_on(const struct file_plan *plan, const char *path, const struct text *merged,
		       const struct file_state *state, const struct repo *repo, const char *before,
		       struct error *err)
{
	struct base base = overlay_base(plan->overlay, path);
	scoped_text committed = { 0 }, jail = { 0 };
	struct file_state now, then = { 0 };
	int result;

	if (file_state_hash(&now, plan->jail_fs->view, path, err) < 0)
		return -1;
	if (file_state_same(&now, state))
		return 1;
	if (!file_state_is_file(&now) || !file_state_is_file(state))
		return 0;
	if (overlay_hash_base(plan->overlay, path, &base, err) < 0)
		return err->code == ESTALE ? 0 : -1;
	if ((result = read_entry(&committed, &then, repo, before, err)) <= 0 ||
	    !file_state_same(&then, &base.state))
		return MIN(result, 0);
	result = read_jail(&jail, plan, path, err);
	return result <= 0 ? result : text_contains_edits(&committed, merged, &jail, err);
}

static int add_file(struct table *out, const struct file_plan *plan, const struct repo *repo,
		    const char *path, const struct tree_change *change, struct error *err)
{
	const struct manifest_entry *host = manifest_find(&plan->host_scan->manifest, path);
	struct base merged = { .source = BASE_IN_BLOBS }, *kept;
	struct file_state on_host = { 0 }, in_jail;

	scoped_text text = { 0 };
	int result;

	/* Usually both sides have the same file, and git does not have to be run. */
	if (file_state_hash(&in_jail, plan->jail_fs->view, path, err) < 0 ||
	    (host && file_state_hash(&on_host, plan->overlay->workspace, path, err) < 0))
		return -1;
	if (file_state_same(&in_jail, &on_host))
		return 0;
	if ((result = read_entry(&text, &merged.state, repo, change->after, err)) <= 0 ||
	    (result = is_built_on(plan, path, &text, &merged.state, repo, change->before, err)) <=
		    0)
		return result;
	if (*change->after && file_state_store_bytes(&merged.state, plan->overlay->session->dir,
						     &text.bytes, err) < 0)
		return -1;
	*(kept = xcalloc(1, sizeof(*kept))) = merged;
	free(table_put(out, path, kept));
	return 0;
}

static int add_repo(struct table *out, const struct file_plan *plan,
		    const struct host_scan_repo *host, char *last_head, struct error *err)
{
	scoped_repo jail =
		repo_in_jail(plan->jail_fs->root, plan->overlay->session->workspace, host->path);
	scoped_owning_table changes = { 0 };
	scoped_free char *merged = NULL;

	if (find_commit(&merged, &jail, host, last_head, err) < 0 ||
	    (merged && repo_diff(&changes, &host->host, last_head, merged, err) < 0))
		return -1;
	table_foreach(entry, &changes) {
		scoped_free char *path = path_join(host->path, entry->key);

		if (add_file(out, plan, &host->host, path, entry->value, err) < 0)
			return -1;
	}
	return 0;
}

int sync_find_merged(struct table *out, const struct file_plan *plan, struct error *err)
{
	for (size_t i = 0; !plan->only_hiding && i < plan->host_scan->repo_count; i++) {
		const struct host_scan_repo *host = plan->host_scan->repos[i];
		const struct followed_repo *last =
			host->is_plain ? NULL : sync_state_find(plan->followed, host->path);

		if (last && *host->state.head && !text_equal(last->state.head, host->state.head) &&
		    add_repo(out, plan, host, last->state.head, err) < 0)
			return -1;
	}
	return 0;
}

/* Returns the percentage of the lines of both texts that are unchanged. */
static int similarity(const struct text *old, const struct text *new, struct error *err)
{
	scoped_edits edits = { 0 };
	size_t all = old->count + new->count, changed = 0;
	int result = text_diff(&edits, old, new, err);

	for (size_t i = 0; i < edits.count; i++)
		changed += edits.items[i].old_count + edits.items[i].new_count;

	return result < 0 ? -1 : !all ? 0 : (int)(100 * (all - changed) / all);
}

static bool is_new_on_host(const struct file_step *step)
{
	return step->action == FILE_COPY && step->base.after.source == BASE_IN_BLOBS &&
	       file_state_is_file(&step->base.after.state) &&
	       !file_state_has_content(&step->base.before.state);
}

static int find_new_name(struct file_step **best, const struct file_plan *plan,
			 const struct file_step *old, const struct text *base, struct error *err)
{
	int best_score = SIMILAR_PERCENT - 1;
	size_t tried = 0;

	array_foreach(struct file_step, step, plan->steps, plan->count) {
		bool has_name = text_equal(path_base(step->path), path_base(old->path));
		scoped_text host = { 0 };
		int score;

		if (!is_new_on_host(step) || (!has_name &&
					      !text_equal(step->base.after.state.digest.hex,
							  old->base.before.state.digest.hex) &&
					      tried++ >= RENAME_CANDIDATES_MAX))
			continue;
		score = overlay_read_base(&host, plan->overlay, step->path, &step->base.after, err);
		if (score < 0 || (score && (score = similarity(base, &host, err)) < 0))
			return -1;
		if (score + has_name > best_score) {
			best_score = score + has_name;
			*best = step;
		}
	}
	return 0;
}

static int follow_users_rename(struct file_plan *plan, struct file_step *old, struct error *err)
{
	scoped_text base = { 0 }, host = { 0 }, jail = { 0 };
	scoped_buffer merged = { 0 };
	struct file_step *new = NULL;
	int result = overlay_read_base(&base, plan->overlay, old->path, &old->base.before, err);

	if (result > 0)
		result = read_jail(&jail, plan, old->path, err);
	if (result <= 0 || (result = find_new_name(&new, plan, old, &base, err)) < 0 || !new)
		return MIN(result, 0);
	if (overlay_read_base(&host, plan->overlay, new->path, &new->base.after, err) < 0 ||
	    (result = text_merge(&merged, &base.bytes, &host.bytes, &jail.bytes, FAVOUR_NONE,
				 err)) <= 0)
		return -(result < 0 || !host.starts);
	if (old->jail.kind != old->base.before.state.kind) {
		new->wanted.kind = old->jail.kind;
		new->wanted.mode = old->jail.mode;
	}
	new->renamed_from = old->path;
	old->conflict = NULL;
	old->action = FILE_DELETE;
	old->carries_edits = true;
	old->base.after.host_changed = false;
	return store_merged(plan, new, &merged, err);
}

/* The files that exist only in the jail. */
struct jail_files {
	struct file_plan *plan;
	struct strlist paths;
	bool are_listed;
};

static int note_new_file(void *context, const char *path, const struct file_state *jail,
			 struct error *err UNUSED)
{
	struct jail_files *files = context;
	struct overlay *overlay = files->plan->overlay;

	if (tree_is_reserved(path) ||
	    checkpoint_leaves_out(&overlay->ignore, path, jail->kind == KIND_DIRECTORY))
		return 0;
	if (file_state_is_file(jail) && !overlay_base(overlay, path).state.kind &&
	    !manifest_find(&files->plan->host_scan->manifest, path))
		strlist_add(&files->paths, path);
	return 1;
}

static int find_jails_name(char **best, struct jail_files *files, const char *old_path,
			   const struct text *base, struct error *err)
{
	int best_score = SIMILAR_PERCENT - 1;
	size_t tried = 0;

	if (!files->are_listed &&
	    overlay_walk(files->plan->overlay, "", note_new_file, files, err) < 0)
		return -1;
	files->are_listed = true;
	for (size_t i = 0; i < files->paths.count; i++) {
		char *path = files->paths.items[i];
		bool has_name = text_equal(path_base(path), path_base(old_path));
		scoped_text jail = { 0 };
		int score;

		if (!*path || (!has_name && tried++ >= RENAME_CANDIDATES_MAX))
			continue;
		score = read_jail(&jail, files->plan, path, err);
		if (score < 0 || (score && (score = similarity(base, &jail, err)) < 0))
			return -1;
		if (score + has_name > best_score) {
			best_score = score + has_name;
			*best = path;
		}
	}
	return 0;
}

/* Fills in the step that writes the user's edits under the jail's new name. Returns 1 if it did. */
static int follow_jails_rename(struct file_step *new, struct jail_files *files,
			       struct file_step *old, struct error *err)
{
	struct file_plan *plan = files->plan;
	const struct file_state *users = &old->base.after.state;
	scoped_text base = { 0 }, host = { 0 }, jail = { 0 };
	scoped_buffer merged = { 0 };
	char *name = NULL;
	int result = overlay_read_base(&base, plan->overlay, old->path, &old->base.before, err);

	if (result > 0)
		result = overlay_read_base(&host, plan->overlay, old->path, &old->base.after, err);
	if (result <= 0 || (result = find_jails_name(&name, files, old->path, &base, err)) < 0 ||
	    !name)
		return MIN(result, 0);
	if (file_state_hash(&new->jail, plan->jail_fs->view, name, err) < 0)
		return -1;
	if ((result = read_jail(&jail, plan, name, err)) <= 0 ||
	    (result = text_merge(&merged, &base.bytes, &host.bytes, &jail.bytes, FAVOUR_NONE,
				 err)) <= 0)
		return result;
	new->wanted = users->kind == old->base.before.state.kind ? new->jail : *users;
	if (store_merged(plan, new, &merged, err) < 0)
		return -1;
	new->path = xstrdup(name);
	new->base.before = new->base.after = overlay_base(plan->overlay, name);
	new->base.after.synced = false;
	*name = '\0'; /* Each new file can be the target of only one rename. */
	old->conflict = NULL;
	old->carries_edits = true;
	old->base.after.host_changed = false;
	return 1;
}

int sync_follow_renames(struct file_plan *plan, struct error *err)
{
	struct jail_files files = { .plan = plan };
	int result = 0;

	for (size_t i = 0, count = plan->count; result >= 0 && i < count; i++) {
		struct file_step *step = &plan->steps[i], new = { 0 };

		if (!step->conflict || !file_state_is_file(&step->base.before.state))
			continue;
		if (step->base.after.state.kind == KIND_ABSENT && file_state_is_file(&step->jail))
			result = follow_users_rename(plan, step, err);
		else if (step->jail.kind == KIND_ABSENT &&
			 file_state_is_file(&step->base.after.state) &&
			 (result = follow_jails_rename(&new, &files, step, err)) > 0)
			*array_push(plan->steps, plan->count) = new;
	}
	strlist_free(&files.paths);
	return MIN(result, 0);
}
