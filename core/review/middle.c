#include "core/review/middle.h"

#include "core/base/copy.h"
#include "core/base/file.h"
#include "core/base/path.h"
#include "core/base/walk.h"
#include "core/guard/scrub.h"
#include "core/store/session.h"

#define CONFIG_BYTES_MAX (16 << 20)

static int hide(int middle, int lower, const char *path)
{
	scoped_fd int host = file_open_parent(lower, path);
	scoped_fd int parent = host < 0 ? -1 : file_make_parent(middle, path, 0700);
	struct error ignored;

	/* Its folder is gone by now, or is hidden too. */
	if (parent < 0)
		return file_is_missing(errno) ? 0 : -1;
	file_remove_tree(parent, path_base(path), &ignored);
	return mknodat(parent, path_base(path), S_IFCHR, 0);
}

static int scrub_config(int middle, int lower, const char *path)
{
	scoped_fd int fd = file_open_regular(lower, path);
	scoped_fd int parent = file_make_parent(middle, path, 0700);
	scoped_buffer text = { 0 }, clean = { 0 };

	if (parent < 0)
		return -1;
	/* What cannot be read is empty inside. */
	if (fd >= 0 && file_read_all(fd, &text, CONFIG_BYTES_MAX) == 0)
		scrub_settings(&clean, buffer_text(&text));
	return file_write(parent, path_base(path), buffer_text(&clean), 0644);
}

struct pair {
	int from, to;
};

/* The topmost folder of a name is the one whose mode and time show. */
static enum walk_step match_folder(void *context, const struct walk_entry *entry)
{
	const struct pair *pair = context;
	struct stat status;

	if (entry->type == DT_DIR && file_stat_beneath(pair->from, entry->path, &status) == 0 &&
	    copy_folder_status(pair->to, entry->path, &status) < 0)
		return WALK_STOP;
	return WALK_INTO;
}

int middle_build(int layers, int lower, const struct findings *findings, const struct table *hidden,
		 struct error *err)
{
	scoped_strlist paths = { 0 };
	scoped_fd int middle = -1;

	if (file_remove_tree(layers, SESSION_MIDDLE, err) < 0)
		return -1;
	middle = file_make_dirs(layers, SESSION_MIDDLE, 0700);
	for (size_t i = 0; i < findings->foreign.count; i++) {
		scoped_fd int made = file_make_dirs(middle, findings->foreign.items[i], 0700);

		if (made < 0)
			return error_errno(err, "stand in for the folder %s",
					   findings->foreign.items[i]);
	}
	for (size_t i = 0; i < findings->configs.count; i++)
		if (scrub_config(middle, lower, findings->configs.items[i]) < 0)
			return error_errno(err, "take the tokens out of %s",
					   findings->configs.items[i]);
	table_foreach(entry, hidden)
		strlist_add(&paths, entry->key);
	strlist_sort(&paths);
	for (size_t i = 0; i < paths.count; i++)
		if (hide(middle, lower, paths.items[i]) < 0)
			return error_errno(err, "hide %s", paths.items[i]);
	if (middle < 0 || walk_tree(middle, "", match_folder, &(struct pair){ lower, middle }) < 0)
		return error_errno(err, "build the session's middle layer");
	return 0;
}

static enum walk_step copy_one(void *context, const struct walk_entry *entry)
{
	const struct pair *pair = context;
	scoped_fd int parent = file_open_parent(pair->to, entry->path);
	int result = entry->type == DT_DIR
			     ? mkdirat(parent, entry->name, 0700)
			     : copy_entry(entry->dir, entry->name, parent, entry->name);

	return result == 0 || errno == EACCES || errno == ENOENT ? WALK_INTO : WALK_STOP;
}

int middle_copy_workspace(int session_dir, int workspace, bool needed, struct error *err)
{
	scoped_fd int copy = -1;

	if (file_remove_tree(session_dir, SESSION_COPY, err) < 0)
		return -1;
	if (!needed)
		return 0;
	copy = file_make_dirs(session_dir, SESSION_COPY, 0700);
	if (copy >= 0 &&
	    walk_tree(workspace, "", copy_one, &(struct pair){ workspace, copy }) >= 0 &&
	    walk_tree(copy, "", match_folder, &(struct pair){ workspace, copy }) >= 0)
		return 0;
	error_errno(err, "copy the workspace, which has a mount inside it");
	return error_hint(err, "make room in the state folder, or unmount that");
}
