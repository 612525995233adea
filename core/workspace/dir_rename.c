#include "core/workspace/dir_rename.h"

#include <stdio.h>

#include "core/util/copy.h"
#include "core/util/file.h"
#include "core/util/hash.h"
#include "core/util/path.h"
#include "core/workspace/tree.h"

bool dir_rename_is_needed(int upper, const char *directory)
{
	scoped_free char *inside = path_join(directory, "file");

	return !tree_is_opaque_above(upper, inside);
}

static int list_entry(void *context, const struct tree_entry *entry, struct error *err UNUSED)
{
	struct strlist **lists = context;

	strlist_add(lists[!S_ISDIR(entry->status.st_mode)], entry->path);
	return 1;
}

int dir_rename_list(int view, const char *directory, struct strlist *directories,
		    struct strlist *files)
{
	struct error ignored;

	strlist_add(directories, directory);
	if (tree_walk_as_is(view, directory, list_entry, (struct strlist *[]){ directories, files },
			    &ignored) == 0)
		return 0;
	errno = EACCES;
	return -1;
}

static char *staging_name(void)
{
	char random[17];

	hash_random(random, sizeof(random) - 1);
	return xasprintf(STAGING_PREFIX "%s", random);
}

static int add_name(int view, const char *from, const char *to)
{
	scoped_fd int from_dir = file_open_parent(view, from);
	scoped_fd int to_dir = from_dir < 0 ? -1 : file_open_parent(view, to);

	if (to_dir < 0)
		return -1;
	if (linkat(from_dir, path_base(from), to_dir, path_base(to), 0) == 0)
		return 0;
	return errno == EPERM || errno == EOVERFLOW
		       ? copy_entry(from_dir, path_base(from), to_dir, path_base(to))
		       : -1;
}

static char *moved(const char *path, const char *from, const char *to)
{
	return xasprintf("%s%s", to, path + strlen(from));
}

static int build(int view, const struct strlist *directories, const struct strlist *files,
		 const char *staging)
{
	const char *top = directories->items[0];

	for (size_t i = 0; i < directories->count; i++) {
		scoped_free char *path = moved(directories->items[i], top, staging);
		scoped_fd int made = file_make_dirs(view, path, 0700);

		if (made < 0)
			return -1;
	}
	for (size_t i = 0; i < files->count; i++) {
		scoped_free char *path = moved(files->items[i], top, staging);

		if (add_name(view, files->items[i], path) < 0)
			return -1;
	}
	for (size_t i = 0; i < directories->count; i++) {
		scoped_free char *path = moved(directories->items[i], top, staging);
		struct stat status;

		if (file_stat_beneath(view, directories->items[i], &status) < 0 ||
		    copy_directory_status(view, path, &status) < 0)
			return -1;
	}
	return 0;
}

/* Entries that were created after the listing are left in place. */
static void remove_listed(int view, const struct strlist *paths, int flags)
{
	for (size_t i = paths->count; i--;) {
		scoped_fd int parent = file_open_parent(view, paths->items[i]);
		const char *name = path_base(paths->items[i]);

		if (unlinkat(parent, name, flags) < 0 && errno == EACCES && i &&
		    chmod(FD_PATH(parent), 0755) == 0)
			unlinkat(parent, name, flags);
	}
}

/* Renames the staged directory into place, or removes it if that fails. */
static int put_in_place(int view, const char *staging, const char *path, bool is_ready)
{
	scoped_fd int parent = is_ready ? file_open_parent(view, path) : -1;
	struct error ignored;
	int code;

	if (parent >= 0 && renameat(view, staging, parent, path_base(path)) == 0)
		return 0;
	code = errno;
	file_remove_tree(view, staging, &ignored);
	errno = code;
	return -1;
}

int dir_rename_run(int view, const struct strlist *directories, const struct strlist *files,
		   const char *to)
{
	scoped_fd int parent = file_open_parent(view, directories->items[0]);
	scoped_free char *staging = staging_name();

	if (path_beneath(to, directories->items[0])) {
		errno = EINVAL;
		return text_equal(to, directories->items[0]) ? 0 : -1;
	}
	if (parent < 0 || access(FD_PATH(parent), W_OK) < 0 ||
	    put_in_place(view, staging, to, build(view, directories, files, staging) == 0) < 0)
		return -1;
	remove_listed(view, files, 0);
	remove_listed(view, directories, AT_REMOVEDIR);
	return 0;
}

int dir_rename_copy_up(int view, const struct strlist *directories, const struct strlist *files)
{
	const char *path = directories->items[0], *name = path_base(path);
	scoped_fd int parent = file_open_parent(view, path);
	scoped_free char *beside = NULL;
	char random[17];

	hash_random(random, sizeof(random) - 1);
	beside = xasprintf("%.*sfumehood-exchange-%s", (int)(name - path), path, random);
	if (parent < 0 || dir_rename_run(view, directories, files, beside) < 0)
		return -1;
	return renameat(parent, path_base(beside), parent, name);
}
