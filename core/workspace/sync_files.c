#include "core/workspace/sync_files.h"

#include "core/store/blob.h"
#include "core/util/file.h"
#include "core/util/path.h"
#include "core/util/progress.h"
#include "core/workspace/git_files.h"
#include "core/workspace/hidden.h"
#include "core/workspace/sync_merge.h"
#include "core/workspace/sync_others.h"
#include "core/workspace/tree.h"

struct planning {
	struct file_plan *plan;
	struct table skipped; /* Paths that are not synced, with everything beneath them. */
	struct table hiding;  /* The paths that files.hide matches now. */
	struct table revealed;
	struct table merged; /* The result of sync_find_merged. */
	bool knows_edits;
};

static void planning_free(struct planning *planning)
{
	table_free(&planning->merged, free);
	table_free(&planning->skipped, NULL);
	table_free(&planning->hiding, NULL);
	table_free(&planning->revealed, NULL);
}

struct edit_search {
	struct overlay *overlay;
	bool skips_ignored, has_found;
};

static int find_edit(void *context, const char *path, const struct file_state *found,
		     struct error *err)
{
	struct edit_search *search = context;
	struct base base = overlay_base(search->overlay, path);
	struct file_state jail = *found;
	int result = 0;

	if (search->has_found || tree_is_reserved(path) ||
	    (search->skips_ignored &&
	     ignore_matches(&search->overlay->ignore, path, jail.kind == KIND_DIRECTORY)))
		return 0;
	if ((result = overlay_differs(search->overlay, path, &base, &jail, err)) < 0)
		return -1;
	search->has_found |= result;
	return 1;
}

/* Returns 1 if the jail has changed a file beneath `top`. For "", ignored files do not count. */
static int jail_has_changed(const struct file_plan *plan, const char *top, struct error *err)
{
	struct edit_search search = { plan->overlay, .skips_ignored = !*top };

	if (*top && overlay_is_from_setup(plan->overlay, top))
		return 1;
	return overlay_walk(plan->overlay, top, find_edit, &search, err) < 0 ? -1
									     : search.has_found;
}

static int check_jail_edits(struct planning *planning, struct error *err)
{
	int result = planning->knows_edits ? 0 : jail_has_changed(planning->plan, "", err);

	planning->knows_edits = true;
	planning->plan->jail_has_edits |= result > 0;
	return MIN(result, 0);
}

static bool has_same_times(const struct base *base, const struct manifest_entry *entry)
{
	const struct file_state host = entry_state(entry);

	return base->state.kind == host.kind && base->state.size == host.size &&
	       (entry->flags & ENTRY_GIT_OBJECT ||
		(base->state.mtime == host.mtime &&
		 (entry->flags & ENTRY_LARGE || (host.ctime && base->state.ctime == host.ctime))));
}

static bool differs_on_host(const struct file_plan *plan, const char *top)
{
	const struct manifest *now = &plan->host_scan->manifest;

	for (const struct manifest_entry *end, *entry = manifest_beneath(now, top, &end);
	     entry < end; entry++) {
		const struct base base = overlay_base(plan->overlay, manifest_path(now, entry));

		if (!S_ISDIR(entry->mode) && !has_same_times(&base, entry))
			return true;
	}
	return false;
}

/* Newer build output from the host would make the jail's edited sources look already built. */
static int decide_large(struct planning *planning, const char *path, struct error *err)
{
	struct file_plan *plan = planning->plan;
	int is_skipped = !plan->with_large;

	if (!is_skipped && check_jail_edits(planning, err) < 0)
		return -1;
	if (!is_skipped &&
	    (is_skipped = plan->jail_has_edits ? 1 : jail_has_changed(plan, path, err)) < 0)
		return -1;
	if (is_skipped)
		table_put(&planning->skipped, path, NULL);
	if (is_skipped && plan->with_large && differs_on_host(plan, path))
		strlist_adopt(&plan->notices,
			      xasprintf("%s has changed in the workspace, and stays as it is in "
					"the jail, which has changes of its own",
					path));
	return 0;
}

static int find_skipped(struct planning *planning, const struct manifest *manifest, bool is_host,
			struct error *err)
{
	manifest_foreach(entry, manifest) {
		const char *path = manifest_path(manifest, entry);

		if (is_host && entry->flags & ENTRY_LEFT_OUT)
			table_put(&planning->skipped, path, NULL);
		else if (entry->flags & ENTRY_LARGE &&
			 !entry_is_in_large_directory(manifest, entry) &&
			 !table_has(&planning->skipped, path) &&
			 decide_large(planning, path, err) < 0)
			return -1;
	}
	return 0;
}

/*
 * Whether a file in a git directory is synced as a file. The refs, index and objects of a known
 * repository are synced with git commands instead. A new repository is copied completely.
 */
static bool follows_git_file(const struct file_plan *plan, const char *path,
			     const struct manifest_entry *host)
{
	static const char *const names[] = {
		"config",	"config.worktree",	"shallow",	   "hooks/",
		"lfs/objects/", "info/sparse-checkout", "info/attributes", "info/exclude",
	};
	const char *rest = NULL;
	bool is_new = false;

	for (size_t i = 0; i < 2 * plan->host_scan->repo_count; i++) {
		const struct host_scan_repo *repo = plan->host_scan->repos[i / 2];
		const char *git_dir = i % 2 ? repo->git_common_dir : repo->git_dir;
		const char *within = git_dir ? path_beneath(path, git_dir) : NULL;

		if (within && (!rest || strlen(within) < strlen(rest))) {
			rest = within;
			is_new = !sync_state_find(plan->followed, repo->path);
		}
	}
	if (!rest || is_new)
		return host && (is_new || host->flags & ENTRY_IGNORED || text_ends(path, "/.git"));
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (text_ends(names[i], "/") ? text_starts(rest, names[i])
					     : text_equal(rest, names[i]))
			return host || !text_starts(rest, "lfs/");
	return false;
}

/* Whether this is a submodule's .git file, and the jail has no commit, stash or staged work. */
static bool is_unused_gitfile(const struct file_plan *plan, const char *path)
{
	scoped_free char *top = path_parent(path), *stash = NULL;
	const struct followed_repo *last =
		text_ends(path, "/.git") ? sync_state_find(plan->followed, top) : NULL;
	const struct base base = overlay_base(plan->overlay, path);
	scoped_repo jail =
		repo_in_jail(plan->jail_fs->root, plan->overlay->session->workspace, top);
	scoped_repo_state now = { 0 };
	struct file_state state;
	struct error unused;

	if (!last || !file_state_is_file(&base.state))
		return false;
	stash = path_join(last->git_common_dir, "refs/stash");
	return overlay_stat(plan->overlay, stash, &state, &unused) == 1 &&
	       repo_read_state(&now, &jail, &unused) == 0 && repo_state_equal(&now, &last->state);
}

/* Hashes the host's file, and stores it if review may show it. Returns 0 if it is gone. */
static int read_host(const struct file_plan *plan, struct file_step *step, struct error *err)
{
	struct base *host = &step->base.after;
	scoped_fd int fd = git_files_open(plan->host_scan, step->entry);
	off_t size;

	if (fd < 0)
		return file_is_missing(errno) || errno == EISDIR || errno == EINVAL
			       ? 0
			       : error_errno(err, "read %s", step->path);
	if (blob_stream(fd, -1, &host->state.digest, &size) < 0)
		return error_errno(err, "read %s", step->path);
	if (step->is_ignored || step->entry->flags & ENTRY_GIT) {
		host->source = BASE_IN_WORKSPACE;
		return 1;
	}
	if (file_state_same(&host->state, &step->base.before.state) &&
	    step->base.before.source != BASE_IN_WORKSPACE)
		return 1;
	return blob_store_fd(plan->overlay->session->dir, fd, &host->state.digest,
			     &host->state.size, err) < 0
		       ? -1
		       : 1;
}

/* Updates only the timestamps of the base. Returns 0 if they are racy and not worth recording. */
static int note_touch(struct file_step *step)
{
	const struct base *before = &step->base.before;
	struct base after = *before;

	after.state.mtime = step->base.after.state.mtime;
	after.state.ctime = step->base.after.state.ctime;
	if (before->source == BASE_IN_WORKSPACE)
		after.source = step->base.after.source;
	step->base.after = after;
	step->is_touch = true;
	return after.state.ctime != 0;
}

/* Returns 1 if the step has anything to do. */
static int decide(struct file_plan *plan, struct file_step *step, const struct base *merged,
		  struct error *err)
{
	struct base *before = &step->base.before;
	const struct file_state *host = &step->base.after.state;
	int is_there = 1;

	if (!merged && !file_state_has_content(&before->state) && !file_state_has_content(host)) {
		step->action = host->kind ? FILE_MAKE_DIRECTORY : FILE_REMOVE_DIRECTORY;
		return host->kind != before->state.kind;
	}
	progress_report("comparing files", plan->count, 0);
	if (overlay_hash_base(plan->overlay, step->path, before, err) < 0 && err->code != ESTALE)
		return -1;
	if (file_state_has_content(host) && (is_there = read_host(plan, step, err)) <= 0)
		return is_there;
	step->ancestor = merged ? *merged : *before;
	return !merged && file_state_same(&before->state, host) ? note_touch(step)
								: sync_merge_file(plan, step, err);
}

static int consider(struct planning *planning, const char *path, const struct manifest_entry *host,
		    struct error *err)
{
	struct file_plan *plan = planning->plan;
	struct file_step step = { (char *)path, host,
				  .base = { overlay_base(plan->overlay, path),
					    { entry_state(host), .synced = true } } };
	const struct base *merged = table_get(&planning->merged, path);
	bool is_hiding = hidden_covers(host ? &planning->revealed : &planning->hiding, path);
	int result;

	if (host && !merged &&
	    (S_ISDIR(host->mode) ? step.base.before.state.kind == KIND_DIRECTORY
				 : has_same_times(&step.base.before, host)))
		return 0;
	if ((!is_hiding && (plan->only_hiding || hidden_covers(&planning->skipped, path))) ||
	    (host && hidden_covers(&plan->overlay->hidden, path)) ||
	    (git_path_is_inside(path) && !follows_git_file(plan, path, host) &&
	     (host || !is_unused_gitfile(plan, path))))
		return 0;
	step.is_ignored = host ? (host->flags & ENTRY_IGNORED) != 0
			       : ignore_matches(&plan->overlay->ignore, path, false);
	if ((result = decide(plan, &step, merged, err)) <= 0)
		return result;
	if (step.is_ignored && step.action == FILE_COPY && check_jail_edits(planning, err) < 0)
		return -1;
	step.path = xstrdup(path);
	*array_push(plan->steps, plan->count) = step;
	return 0;
}

/* Considers each path of the scan, the snapshot, the bases and the merged commits once. */
static int consider_all(struct planning *planning, struct error *err)
{
	const struct file_plan *plan = planning->plan;
	const struct manifest *now = &plan->host_scan->manifest,
			      *then = &plan->overlay->snapshot.manifest;
	size_t next = 0;

	manifest_foreach(entry, now)
		if (consider(planning, manifest_path(now, entry), entry, err) < 0)
			return -1;
	manifest_foreach(entry, then) {
		const char *path = manifest_path(then, entry);
		int order = 1;

		while (next < now->count &&
		       (order = strcmp(manifest_path(now, &now->entries[next]), path)) < 0)
			next++;
		if (order != 0 && consider(planning, path, NULL, err) < 0)
			return -1;
	}
	table_foreach(entry, &plan->overlay->bases.paths)
		if (!text_starts(entry->key, BESIDE_PREFIX) && !manifest_find(now, entry->key) &&
		    !manifest_find(then, entry->key) &&
		    consider(planning, entry->key, NULL, err) < 0)
			return -1;
	table_foreach(entry, &planning->merged)
		if (!manifest_find(now, entry->key) && !manifest_find(then, entry->key) &&
		    !bases_get(&plan->overlay->bases, entry->key) &&
		    consider(planning, entry->key, NULL, err) < 0)
			return -1;
	return 0;
}

static bool is_cleared(const struct file_plan *plan, const char *path)
{
	const struct file_step *step = file_plan_find(plan, path);

	return step && !step->conflict && step->action == FILE_DELETE;
}

static int find_leftover(void *plan, const struct tree_entry *entry, struct error *err UNUSED)
{
	return S_ISDIR(entry->status.st_mode) || is_cleared(plan, entry->path) ? 1 : -1;
}

static bool has_obstacle(struct file_plan *plan, const struct file_step *step)
{
	scoped_free char *above = xstrdup(step->path);
	int view = plan->jail_fs->view;
	struct error ignored;
	struct stat status;

	if (step->jail.kind == KIND_DIRECTORY)
		return tree_walk_as_is(view, step->path, find_leftover, plan, &ignored) < 0;
	if (step->jail.kind == KIND_SPECIAL)
		return true;
	while (tree_go_up(above))
		if (file_stat_beneath(view, above, &status) == 0)
			return !S_ISDIR(status.st_mode) && !is_cleared(plan, above);
	return false;
}

static void mark_obstacles(struct file_plan *plan)
{
	array_foreach(struct file_step, step, plan->steps, plan->count) {
		if ((step->action != FILE_COPY && step->action != FILE_MERGED) ||
		    file_state_has_content(&step->jail) || !has_obstacle(plan, step))
			continue;
		step->conflict = "you made a file where the jail has a directory, or the reverse";
		step->action = FILE_KEEP;
		step->base.after.host_changed = true;
	}
}

static int by_path(const void *a, const void *b)
{
	return strcmp(((const struct file_step *)a)->path, ((const struct file_step *)b)->path);
}

int file_plan_make(struct file_plan *plan, struct error *err)
{
	scoped(planning_free) struct planning planning = { .plan = plan };
	int result;

	for (size_t i = 0; i < plan->host_scan->hidden.count; i++)
		table_put(&planning.hiding, plan->host_scan->hidden.items[i], NULL);
	for (size_t i = 0; i < plan->host_scan->revealed.count; i++)
		table_put(&planning.revealed, plan->host_scan->revealed.items[i], NULL);
	if (sync_find_merged(&planning.merged, plan, err) < 0 ||
	    find_skipped(&planning, &plan->host_scan->manifest, true, err) < 0 ||
	    find_skipped(&planning, &plan->overlay->snapshot.manifest, false, err) < 0 ||
	    consider_all(&planning, err) < 0)
		return -1;
	array_sort(plan->steps, plan->count, sizeof(*plan->steps), by_path);
	/* This comes first, because edits must not follow a rename to a path that is blocked. */
	mark_obstacles(plan);
	result = sync_follow_renames(plan, err);
	array_sort(plan->steps, plan->count, sizeof(*plan->steps), by_path);
	return result;
}

struct file_step *file_plan_find(const struct file_plan *plan, const char *path)
{
	const struct file_step key = { .path = (char *)path };

	return plan->count ? bsearch(&key, plan->steps, plan->count, sizeof(key), by_path) : NULL;
}

void file_plan_free(struct file_plan *plan)
{
	for (size_t i = 0; i < plan->count; i++)
		free(plan->steps[i].path);
	free(plan->steps);
	strlist_free(&plan->notices);
	sync_others_free(plan->others);
	plan->others = NULL;
	plan->steps = NULL;
	plan->count = 0;
}
