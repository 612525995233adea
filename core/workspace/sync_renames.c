#include "core/workspace/sync_renames.h"

#include "core/util/path.h"
#include "core/workspace/sync_merge.h"
#include "core/workspace/text_diff.h"
#include "core/workspace/tree.h"

#define SIMILAR_PERCENT 50
#define RENAME_CANDIDATES_MAX 200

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

	for (struct file_step *step = plan->steps; step < plan->steps + plan->count; step++) {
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
		result = sync_merge_read_jail(&jail, plan, old->path, err);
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
	return sync_merge_store(plan, new, &merged, err);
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
		score = sync_merge_read_jail(&jail, files->plan, path, err);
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
	if ((result = sync_merge_read_jail(&jail, plan, name, err)) <= 0 ||
	    (result = text_merge(&merged, &base.bytes, &host.bytes, &jail.bytes, FAVOUR_NONE,
				 err)) <= 0)
		return result;
	new->wanted = users->kind == old->base.before.state.kind ? new->jail : *users;
	if (sync_merge_store(plan, new, &merged, err) < 0)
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
