#include "core/store/trash.h"

#include <stdio.h>
#include <sys/file.h>

#include "core/store/directories.h"
#include "core/util/file.h"

#define PREFIX "discarded."

int trash_remove(int parent, const char *name, struct error *err)
{
	scoped_fd int lock = directory_lock(parent, name, LOCK_EX);
	scoped_free char *trash = xasprintf(PREFIX "%s.%d", name, getpid());

	if (lock < 0)
		return error_errno(err, "remove %s", name);
	if (renameat(parent, name, parent, trash) == 0)
		return file_remove_tree(parent, trash, err);
	/* On a full disk the rename can fail, and the user may be deleting this to free space. */
	return errno == ENOSPC || errno == EDQUOT ? file_remove_tree(parent, name, err)
						  : error_errno(err, "remove %s", name);
}

bool trash_has_name(const char *name)
{
	return text_starts(name, PREFIX);
}

int trash_collect(int parent, const char *name, struct error *err)
{
	scoped_fd int lock = directory_lock(parent, name, LOCK_EX | LOCK_NB);

	if (lock < 0)
		return errno == EWOULDBLOCK || errno == ENOENT
			       ? 0
			       : error_errno(err, "remove %s", name);
	return file_remove_tree(parent, name, err);
}
