#include "core/review/git_folder.h"

#include "core/base/file.h"
#include "core/base/path.h"
#include "core/git/libgit2_init.h"

static char *from_folder(const char *folder, const char *path)
{
	return path_join(*path == '/' ? "" : folder, path);
}

/* The path on the file's one line, after the label, or NULL. */
static char *read_pointer(const char *folder, const char *name, const char *label)
{
	scoped_fd int dir = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
	scoped_fd int fd = file_open_regular(dir, name);
	scoped_buffer text = { 0 };

	if (fd < 0 || file_read_all(fd, &text, PATH_MAX) < 0 || !text.length ||
	    !text_starts(text.data, label))
		return NULL;
	buffer_truncate(&text, strcspn(text.data, "\r\n"));
	return from_folder(folder, text.data + strlen(label));
}

static bool leads_to(const char *path, const char *place)
{
	scoped_free char *real = path ? file_real_path(path) : NULL;

	return text_equal(real, place);
}

static char *read_worktree_setting(const char *folder)
{
	scoped_free char *file = path_join(folder, "config");
	git_config *config = NULL;
	git_buf value = { 0 };
	char *path = NULL;

	libgit2_start();
	if (git_config_open_ondisk(&config, file) == 0 &&
	    git_config_get_string_buf(&value, config, "core.worktree") == 0)
		path = from_folder(folder, value.ptr);
	git_buf_dispose(&value);
	git_config_free(config);
	return path;
}

/* Returns the common folder. */
static char *check(const char *own, const char *workspace)
{
	scoped_free char *dot_git = path_join(workspace, ".git");
	scoped_free char *back = read_pointer(own, "gitdir", ""),
			 *common = read_pointer(own, "commondir", "");
	scoped_free char *worktrees = path_parent(own), *above = path_parent(worktrees);
	scoped_free char *setting = common ? NULL : read_worktree_setting(own);

	if (common)
		return leads_to(back, dot_git) && leads_to(common, above) &&
				       text_equal(path_base(worktrees), "worktrees")
			       ? xstrdup(above)
			       : NULL;
	return leads_to(setting, workspace) ? xstrdup(own) : NULL;
}

int git_folder_find(struct git_folder *folder, const char *workspace, struct error *err)
{
	scoped_free char *dot_git = path_join(workspace, ".git");
	scoped_free char *pointer = read_pointer(workspace, ".git", "gitdir: ");

	folder->named = pointer ? path_normalise(pointer) : NULL;
	folder->own = file_real_path(pointer ? pointer : dot_git);
	if (!folder->own || path_beneath(folder->own, workspace))
		return 0;
	folder->common = check(folder->own, workspace);
	if (folder->common)
		return 0;
	return error_set(
		err,
		"the git folder %s does not point back to this workspace, so the jail lacks it; if "
		"it is the right one, run 'git worktree repair', or set core.worktree",
		folder->own);
}

void git_folder_list_strangers(const struct git_folder *folder, struct table *out)
{
	static const char *const gits[] = { "HEAD",	    "config",	    "config.worktree",
					    "description",  "hooks",	    "index",
					    "info",	    "lfs",	    "logs",
					    "modules",	    "objects",	    "packed-refs",
					    "refs",	    "reftable",	    "rr-cache",
					    "shallow",	    "worktrees",    "sequencer",
					    "rebase-apply", "rebase-merge", NULL };
	scoped_fd int dir = open(folder->common, O_PATH | O_DIRECTORY | O_CLOEXEC);
	scoped_strlist names = { 0 };

	file_list(dir, "", &names);
	for (size_t i = 0; i < names.count; i++) {
		const char *name = names.items[i];

		if (text_index(gits, name) < 0 && !text_ends(name, "_HEAD") &&
		    !text_starts(name, "MERGE_") && !text_starts(name, "sharedindex."))
			table_put(out, name, NULL);
	}
}

void git_folder_free(struct git_folder *folder)
{
	free(folder->common);
	free(folder->own);
	free(folder->named);
	*folder = (struct git_folder){ 0 };
}
