#include "core/review/work.h"

#include "core/review/work_git.h"
#include "core/util/escape.h"
#include "core/util/file.h"
#include "core/util/path.h"
#include "core/workspace/mount.h"
#include "core/workspace/tree.h"

const char *const work_kind_names[] = { "commits",	"stash",  "worktree",	"staged",
					"unreferenced", "beside", "repository", "unreadable" };

static void add_unreadable(struct work *work, const char *name, const struct error *why)
{
	work_add(work, WORK_UNREADABLE, name)->detail = xstrdup(why->message);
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
				add_unreadable(work, name, &err);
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

void work_open(struct work *work, const struct review *review)
{
	const struct overlay *overlay = &review->overlay;
	scoped_strlist worktrees = { 0 };
	struct error err;

	*work = (struct work){ overlay->session, .jail = JAIL_FS_INIT };
	if (overlay->session->pack || review->is_past)
		return;
	if (sync_state_load(&work->followed, work->session, &err) < 0)
		add_unreadable(work, ".git", &err);
	for (size_t i = 0; i < work->followed.count; i++) {
		const struct followed_repo *repo = &work->followed.repos[i];

		if (was_written(overlay, repo->git_dir) &&
		    work_git_list(work, repo, overlay, &worktrees, &err) < 0)
			add_unreadable(work, repo->git_dir, &err);
	}
	/*
	 * A directory that looks like a worktree is left out of the changes, so it has to be listed
	 * here.
	 */
	for (size_t i = 0; i < review->worktrees.count; i++) {
		scoped_free char *path =
			path_join(work->session->workspace, review->worktrees.items[i]);

		error_set(&err, "it has the .git file of a worktree, but git does not list it");
		if (!strlist_has(&worktrees, path))
			add_unreadable(work, review->worktrees.items[i], &err);
	}
	for (size_t i = 0; i < review->nested.count; i++)
		work_add(work, WORK_REPOSITORY, review->nested.items[i]);
	if (!sync_state_find(&work->followed, "") && was_written(overlay, ".git"))
		work_add(work, WORK_REPOSITORY, ".git");
	add_beside(work, &overlay->setup.beside, &worktrees);
}

void work_close(struct work *work)
{
	for (size_t i = 0; i < work->count; i++) {
		free(work->items[i].name);
		free(work->items[i].repository);
		free(work->items[i].tip);
		free(work->items[i].detail);
	}
	if (work->session)
		workspace_unmount(&work->jail);
	sync_state_free(&work->followed);
	free(work->items);
	free(work->scratch);
	*work = (struct work){ 0 };
}

void work_add_phrase(struct buffer *out, const struct work_item *item)
{
	const char *s = plural(item->count);

	switch (item->kind) {
	case WORK_COMMITS:
		buffer_printf(out, "%zu commit%s on %s", item->count, s, item->name);
		break;
	case WORK_STASH:
		buffer_printf(out, "the stash %s", item->name);
		break;
	case WORK_WORKTREE:
		buffer_printf(out, "%zu uncommitted file%s in the worktree %s", item->count, s,
			      item->name);
		break;
	case WORK_STAGED:
		buffer_printf(out, "%zu file%s whose staged content is nowhere else", item->count,
			      s);
		break;
	case WORK_UNREFERENCED:
		buffer_printf(out, "the commit %s, which no branch has", item->name);
		break;
	case WORK_BESIDE:
		buffer_printf(out, "%zu file%s beside the workspace, in %s", item->count, s,
			      item->name);
		break;
	case WORK_REPOSITORY:
		buffer_printf(out, "the history of a new repository, %s", item->name);
		break;
	case WORK_UNREADABLE:
		buffer_printf(out, "work in %s that could not be examined", item->name);
		break;
	}
}

void work_add_command(struct buffer *out, const struct work_item *item)
{
	if (item->tip)
		buffer_add_text(out, "fumehood apply --branch NAME --from ");
	else if (item->kind == WORK_BESIDE)
		buffer_add_text(out, "fumehood apply ");
	else
		return;
	quote_words(out, &item->name, 1);
}
