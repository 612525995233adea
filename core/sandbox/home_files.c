#include "core/sandbox/home_files.h"

#include <sys/statvfs.h>

#include "core/util/file.h"
#include "core/util/path.h"

int home_read(int root, const char *path, struct buffer *out, size_t limit)
{
	return file_read_regular(root, path + 1, out, limit);
}

bool home_is_granted(int root, const char *path)
{
	scoped_free char *parent = path_parent(path);
	scoped_fd int fd = file_open_beneath(root, path + 1, O_PATH, 0);
	struct statvfs system;

	if (fd < 0)
		return errno == ENOENT && parent[1] && home_is_granted(root, parent);
	return fstatvfs(fd, &system) == 0 && (system.f_flag & ST_RDONLY);
}

int home_write(int root, const char *path, const struct buffer *content, mode_t mode,
	       struct error *err)
{
	scoped_free char *directory = path_parent(path);
	scoped_fd int dir = -1;

	if (home_is_granted(root, path))
		return 0;
	dir = file_make_dirs(root, directory + 1, 0700);
	if (dir < 0)
		return error_errno(err, "make %s", directory);
	return file_replace_with_mode(dir, path_base(path), buffer_text(content), content->length,
				      mode, err);
}
