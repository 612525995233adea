#include "core/git/scratch.h"

#include "core/util/file.h"
#include "core/util/hash.h"
#include "core/util/path.h"

char *scratch_make(int root, struct error *err)
{
	char random[17], *path;
	scoped_fd int made = -1;

	hash_random(random, sizeof(random) - 1);
	path = xasprintf("/dev/shm/.fumehood-%s", random);
	made = file_make_dirs(root, path, 0700);
	if (made >= 0)
		return path;
	error_errno(err, "make %s in the jail", path);
	free(path);
	return NULL;
}

void scratch_remove(int root, const char *path)
{
	scoped_fd int parent = path ? file_open_parent(root, path + 1) : -1;
	struct error unused;

	if (parent >= 0)
		file_remove_tree(parent, path_base(path), &unused);
}

void scratch_borrow(struct repo *out, const struct repo *repo, const char *directory,
		    const char *objects)
{
	scoped_buffer variable = { 0 };

	/* The quotes keep a colon in the path from ending it. */
	buffer_add_text(&variable, "GIT_ALTERNATE_OBJECT_DIRECTORIES=\"");
	for (const unsigned char *at = (const unsigned char *)objects; *at; at++)
		buffer_printf(&variable, *at < ' ' || *at == '"' || *at == '\\' ? "\\%03o" : "%c",
			      *at);
	buffer_add_byte(&variable, '"');
	*out = repo_with(repo, "GIT_OBJECT_DIRECTORY", directory);
	out->is_writable = true;
	strlist_add(&out->variables, variable.data);
}
