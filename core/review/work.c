#include "core/review/work.h"

#include "core/review/work_git.h"
#include "core/util/file.h"
#include "core/util/path.h"
#include "core/workspace/mount.h"
#include "core/workspace/tree.h"

const char *const work_kind_names[] = { "commits",	"stash",  "worktree",	"staged",
					"unreferenced", "beside", "repository", "unreadable" };

static void add_unreadable(struct work *work, const char *name, const char *why)
{
	work_add(work, WORK_UNREADABLE, name)->detail = xstrdup(why);
}

static bool is_listed(const struct work *work, const char *name)
{
	for (size_t i = 0; i < work->count; i++)
		if (text_equal(work->items[i].name, name))
			return true;
	return false;
}

/* Counts the files beside the workspace that the host lacks, or has with different content. */
static int count_beside(const struct work *work, const char *name, size_t *count, struct error *err)
{
	scoped_review *review = NULL;

	if (review_open_beside(&review, work->session, name, err) < 0)
		return -1;
	for (size_t i = 0; i < review->count; i++)
		*count += !review_is_in_workspace(review, &review->changes[i]);
	/* A repository's history is work too, and is never applied. */
	*count = MAX(*count, review->nested.count > 0 && review->count > 0);
	return 0;
}

static void add_beside(struct work *work, const struct strlist *directories,
		       const struct strlist *worktrees)
{
	scoped_free char *parent = path_parent(work->session->workspace);

	for (size_t i = 0; i < directories->count; i++) {
		scoped_fd int dir = tree_find(work->session->dir, directories->items[i]);
		scoped_strlist names = { 0 };

		file_list(dir, "", &names);
		for (size_t j = 0; j < names.count; j++) {
			scoped_free char *name = xasprintf(BESIDE_PREFIX "%s", names.items[j]);
			scoped_free char *path = path_join(parent, names.items[j]);
			size_t count = 0;
			struct error err;

			if (*names.items[j] == '.' || text_equal(path, work->session->workspace) ||
			    strlist_has(worktrees, path) || is_listed(work, name))
				continue;
			if (count_beside(work, names.items[j], &count, &err) < 0)
				add_unreadable(work, name, err.message);
			else if (count)
				work_add(work, WORK_BESIDE, name)->count = count;
		}
	}
}

static bool was_written(const struct overlay *overlay, const char *git_dir)
{
	struct file_state state;
	struct error unused;

	return overlay_stat(overlay, git_dir, &state, &unused) == 0 && state.kind != KIND_ABSENT;
}

/* Lists one directory's items, and adds the absolute path of each linked worktree. */
static void list_directory(struct work *work, const struct review *review,
			   struct strlist *worktrees)
{
	const struct overlay *overlay = &review->overlay;
	struct error err;

	if (sync_state_load(&work->followed, work->session, &err) < 0)
		add_unreadable(work, ".git", err.message);
	for (size_t i = 0; i < work->followed.count; i++) {
		const struct followed_repo *repo = &work->followed.repos[i];

		if (was_written(overlay, repo->git_dir) &&
		    work_list_repository(work, repo, overlay, worktrees, &err) < 0)
			add_unreadable(work, repo->git_dir, err.message);
	}
	/*
	 * A directory that looks like a worktree is left out of the changes, so it has to be listed
	 * here.
	 */
	for (size_t i = 0; i < review->worktrees.count; i++) {
		scoped_free char *path =
			path_join(work->session->workspace, review->worktrees.items[i]);

		if (!strlist_has(worktrees, path))
			add_unreadable(
				work, review->worktrees.items[i],
				"it has the .git file of a worktree, but git does not list it");
	}
	for (size_t i = 0; i < review->nested.count; i++)
		work_add(work, WORK_REPOSITORY, review->nested.items[i]);
	if (!sync_state_find(&work->followed, "") && was_written(overlay, ".git"))
		work_add(work, WORK_REPOSITORY, ".git");
}

/* Returns the name of a part's item as the session has it, such as ../lib:main, to free. */
static char *name_in_session(const struct work_item *item, const struct session *part)
{
	scoped_free char *joined = path_join(part->workspace, item->name);
	scoped_free char *absolute = path_normalise(joined);

	if (item->tip && item->kind != WORK_WORKTREE)
		return xasprintf("%s%c%s", part->prefix, *item->repository ? '/' : ':', item->name);
	return *item->name == '/' ? xstrdup(item->name)
				  : path_relative(absolute, part->parent->workspace);
}

static void adopt_items(struct work *work, struct work *part)
{
	array_foreach(const struct work_item, item, part->items, part->count) {
		struct work_item *moved = array_push(work->items, work->count);

		*moved = *item;
		moved->name = name_in_session(item, part->session);
		moved->repository =
			item->repository ? part_path(part->session, item->repository) : NULL;
		free(item->name);
		free(item->repository);
	}
	part->count = 0;
}

void work_open(struct work *work, const struct review *review)
{
	const struct session *session = review->overlay.session;
	scoped_strlist worktrees = { 0 };

	*work = (struct work){ session, .jail = JAIL_FS_INIT };
	if (session->pack || review->is_past)
		return;
	list_directory(work, review, &worktrees);
	for (size_t i = 0; i < session->part_count; i++) {
		struct work *part = work->parts[i] = xcalloc(1, sizeof(*part));

		*part = (struct work){ session->parts[i], .jail = JAIL_FS_INIT };
		list_directory(part, review->parts[i], &worktrees);
		adopt_items(work, part);
	}
	add_beside(work, &review->overlay.setup.beside, &worktrees);
}

void work_close(struct work *work)
{
	for (size_t i = 0; i < work->count; i++) {
		free(work->items[i].name);
		free(work->items[i].repository);
		free(work->items[i].tip);
		free(work->items[i].detail);
	}
	for (size_t i = 0; i < PARTS_MAX && work->parts[i]; i++) {
		work_close(work->parts[i]);
		free(work->parts[i]);
	}
	if (work->session)
		workspace_unmount(&work->jail);
	sync_state_free(&work->followed);
	free(work->items);
	free(work->scratch);
	*work = (struct work){ 0 };
}

const char *work_first_commits(const struct work *work)
{
	for (size_t i = 0; i < work->count; i++)
		if (work->items[i].kind == WORK_COMMITS)
			return work->items[i].name;
	return NULL;
}
