#include "core/workspace/sync_merge.h"

#include "core/util/path.h"
#include "core/workspace/sync_others.h"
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
		int result = file_state_is_file(&file->after) && file_state_is_saved(&file->after)
				     ? overlay_read_base(&ancestor, plan->overlay, step->path,
							 &saved, err)
				     : 0;

		/* This also matches if the user has added lines next to the jail's. */
		if (result > 0)
			result = text_contains_edits(base, &ancestor, host, err);
		if (result > 0)
			return text_merge(out, &ancestor.bytes, &host->bytes, &jail->bytes,
					  FAVOUR_NONE, err);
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
	scoped_buffer merged = { 0 }, remerged = { 0 };
	const struct buffer *content = &merged;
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
	if (result == 0 &&
	    (result = merge_from_checkpoint(&remerged, plan, step, &base, &host, &jail, err)) > 0) {
		content = &remerged;
		step->is_in_host = true;
	}
	if (result == 0)
		step->conflict = step->ancestor.state.kind == KIND_ABSENT
					 ? "you made a file of that name too"
					 : "you changed the same lines";
	if (result > 0 && buffer_equal(content, &jail.bytes) &&
	    step->wanted.kind == step->jail.kind) {
		step->is_in_host = true;
		return 0;
	}
	return result < 0 ? -1 : store_merged(plan, step, content, err);
}

/* Plans a file that both sides have changed, in different ways. */
static int merge_both_changes(struct file_plan *plan, struct file_step *step, struct error *err)
{
	const struct file_state *base = &step->ancestor.state, *host = &step->base.after.state;
	struct file_state *jail = &step->jail;

	step->wanted = *jail;
	if (!file_state_has_content(host))
		step->conflict = "you deleted it, and the jail changed it";
	else if (!file_state_has_content(jail))
		step->conflict = "you changed it, and the jail deleted it";
	else if (host->kind == KIND_SYMLINK || jail->kind == KIND_SYMLINK ||
		 base->kind == KIND_SYMLINK)
		step->conflict = "you changed it too, and a symlink cannot be merged";
	if (step->conflict)
		return 0;
	if (jail->kind == base->kind) {
		step->wanted.kind = host->kind;
		step->wanted.mode = host->mode;
	}
	if (file_state_same_digest(jail, base)) {
		step->wanted.digest = host->digest;
	} else if (file_state_same_digest(host, base) || file_state_same_digest(host, jail)) {
		if (file_state_store(jail, plan->jail_fs->view, step->path,
				     plan->overlay->session->dir, err) < 0)
			return -1;
		step->wanted.digest = jail->digest;
	} else {
		return merge_texts(plan, step, err);
	}
	step->action = FILE_MERGED;
	return 0;
}

int sync_merge_file(struct file_plan *plan, struct file_step *step, struct error *err)
{
	const struct file_state *host = &step->base.after.state;
	struct file_state unused;
	int in_snapshot, is_planned;

	/* In the other order, a write between the two would pass for the snapshot's content. */
	if (file_state_hash(&step->jail, plan->jail_fs->view, step->path, err) < 0 ||
	    (in_snapshot = overlay_stat(plan->overlay, step->path, &unused, err)) < 0)
		return -1;
	step->wanted = *host;
	step->is_in_host = file_state_same_content(host, &step->jail);
	if (step->is_in_host)
		return 1;
	if ((is_planned = sync_others_follow_undo(plan, step, err)) != 0)
		return is_planned;
	if (sync_others_find_ancestor(plan, step, err) < 0)
		return -1;
	if (step->is_in_host && file_state_same_content(&step->ancestor.state, host)) {
		step->wanted = step->jail;
		return 1;
	}
	if ((in_snapshot && step->ancestor.source == BASE_IN_SNAPSHOT &&
	     !overlay_is_from_setup(plan->overlay, step->path)) ||
	    file_state_same_content(&step->ancestor.state, &step->jail)) {
		step->action = file_state_has_content(host) ? FILE_COPY : FILE_DELETE;
		return 1;
	}
	/* Build output and git's settings are not merged, and their conflicts block nothing. */
	if (step->is_ignored || git_path_is_inside(step->path))
		return 0;
	if (merge_both_changes(plan, step, err) < 0)
		return -1;
	step->is_in_host &= !step->conflict;
	/* Conflict markers cannot show such a conflict, so review has to flag the jail's file. */
	step->base.after.host_changed = step->conflict && step->action == FILE_KEEP;
	return 1;
}

/* Sets *merged to the newest of the jail's commits that the host's HEAD contains, if any. */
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

	if (!id)
		return 1;
	if (!text_starts(entry, "100"))
		return 0;
	if (!(size = repo_line(repo, GIT("cat-file", "-s", id + 1), NULL, err)))
		return -1;
	if (strtoull(size, NULL, 10) > TEXT_SIZE_MAX)
		return 0;
	if (repo_run(repo, GIT("cat-file", "blob", id + 1), NULL, &text->bytes, err) < 0)
		return -1;
	text_split(text);
	state->kind = file_kind_from_git(entry);
	state->mode = state->kind == KIND_EXECUTABLE ? 0755 : 0644;
	state->size = (off_t)text->bytes.length;
	state->digest = hash_bytes(buffer_text(&text->bytes), text->bytes.length);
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

	if (text_diff(&edits, old, new, err) < 0)
		return -1;
	for (size_t i = 0; i < edits.count; i++)
		changed += edits.items[i].old_count + edits.items[i].new_count;
	return all ? (int)(100 * (all - changed) / all) : 0;
}

/* Reads the user's or the jail's version of a step's file. Returns the same as text_read. */
static int read_side(struct text *text, const struct file_plan *plan, const struct file_step *step,
		     bool is_host, struct error *err)
{
	return is_host ? overlay_read_base(text, plan->overlay, step->path, &step->base.after, err)
		       : read_jail(text, plan, step->path, err);
}

static bool is_new_on_host(const struct file_step *step)
{
	return step->action == FILE_COPY && step->base.after.source == BASE_IN_BLOBS &&
	       file_state_is_file(&step->base.after.state) &&
	       !file_state_has_content(&step->base.before.state);
}

/*
 * Finds the new file that one side has renamed `old` to, among the steps of `candidates`, and plans
 * to write both sides' edits there, if they merge.
 */
static int merge_renamed(const struct file_plan *candidates, struct file_step *old, bool by_host,
			 struct error *err)
{
	const struct file_state *edited_state = by_host ? &old->jail : &old->base.after.state;
	scoped_text base = { 0 }, edited = { 0 }, renamed = { 0 };
	scoped_buffer merged = { 0 };
	struct file_step *best = NULL;
	int best_score = SIMILAR_PERCENT - 1;
	int result =
		overlay_read_base(&base, candidates->overlay, old->path, &old->base.before, err);
	size_t tried = 0;

	if (result <= 0 || (result = read_side(&edited, candidates, old, !by_host, err)) <= 0)
		return result;
	array_foreach(struct file_step, step, candidates->steps, candidates->count) {
		bool has_name = text_equal(path_base(step->path), path_base(old->path));
		bool is_copy = by_host && file_state_same_digest(&step->base.after.state,
								 &old->base.before.state);
		scoped_text text = { 0 };
		int score;

		if ((by_host ? !is_new_on_host(step) : step->action != FILE_KEEP) ||
		    (!has_name && !is_copy && tried++ >= RENAME_CANDIDATES_MAX))
			continue;
		score = read_side(&text, candidates, step, by_host, err);
		if (score < 0 || (score && (score = similarity(&base, &text, err)) < 0))
			return -1;
		if (score + has_name > best_score) {
			best_score = score + has_name;
			best = step;
		}
	}
	if (!best)
		return 0;
	/* The hash comes before the read, so that sync_write notices any write after it. */
	if (!by_host &&
	    file_state_hash(&best->jail, candidates->jail_fs->view, best->path, err) < 0)
		return -1;
	if ((result = read_side(&renamed, candidates, best, by_host, err)) <= 0 ||
	    (result = text_merge(&merged, &base.bytes, &edited.bytes, &renamed.bytes, FAVOUR_NONE,
				 err)) <= 0)
		return result;
	if (by_host) {
		best->renamed_from = old->path;
		old->action = FILE_DELETE;
	} else {
		best->wanted = best->jail;
		best->base.after.synced = false;
	}
	if (edited_state->kind != old->base.before.state.kind) {
		best->wanted.kind = edited_state->kind;
		best->wanted.mode = edited_state->mode;
	}
	old->conflict = NULL;
	old->carries_edits = true;
	old->base.after.host_changed = false;
	return store_merged(candidates, best, &merged, err);
}

/* Adds a step for each file that only the jail has. */
static int add_jail_file(void *context, const char *path, const struct file_state *jail,
			 struct error *err UNUSED)
{
	struct file_plan *files = context;
	struct base base = overlay_base(files->overlay, path);

	if (tree_is_reserved(path) ||
	    checkpoint_leaves_out(&files->overlay->ignore, path, jail->kind == KIND_DIRECTORY))
		return 0;
	if (file_state_is_file(jail) && !base.state.kind &&
	    !manifest_find(&files->host_scan->manifest, path))
		*array_push(files->steps, files->count) =
			(struct file_step){ xstrdup(path), .base = { base, base } };
	return 1;
}

int sync_follow_renames(struct file_plan *plan, struct error *err)
{
	struct file_plan jail_files = { .jail_fs = plan->jail_fs,
					.overlay = plan->overlay,
					.host_scan = plan->host_scan };
	bool are_listed = false;
	int result = 0;

	for (size_t i = 0; result == 0 && i < plan->count; i++) {
		struct file_step *old = &plan->steps[i];
		bool by_host = !old->base.after.state.kind && file_state_is_file(&old->jail);
		bool by_jail = !old->jail.kind && file_state_is_file(&old->base.after.state);

		if (!old->conflict || !file_state_is_file(&old->base.before.state) ||
		    (!by_host && !by_jail))
			continue;
		if (by_jail && !are_listed)
			result = overlay_walk(plan->overlay, "", add_jail_file, &jail_files, err);
		are_listed |= by_jail;
		if (result == 0)
			result = merge_renamed(by_host ? plan : &jail_files, old, by_host, err);
	}
	array_foreach(struct file_step, step, jail_files.steps, jail_files.count) {
		if (step->action == FILE_MERGED)
			*array_push(plan->steps, plan->count) = *step;
		else
			free(step->path);
	}
	free(jail_files.steps);
	return result;
}
