#include "core/util/path.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "core/util/buffer.h"

char *path_join(const char *dir, const char *name)
{
	bool needs_slash = *dir && *name && dir[strlen(dir) - 1] != '/';

	return xasprintf("%s%s%s", dir, needs_slash ? "/" : "", name);
}

const char *path_base(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

char *path_parent(const char *path)
{
	const char *slash = strrchr(path, '/');

	return xstrndup(path, !slash ? 0 : slash == path ? 1 : (size_t)(slash - path));
}

char *path_normalise(const char *path)
{
	struct buffer out = { 0 };

	while (*(path += strspn(path, "/"))) {
		size_t length = strcspn(path, "/");

		if (length == 2 && path[0] == '.' && path[1] == '.') {
			if (out.length)
				buffer_truncate(&out, (size_t)(strrchr(out.data, '/') - out.data));
		} else if (length != 1 || path[0] != '.') {
			buffer_add_byte(&out, '/');
			buffer_add(&out, path, length);
		}
		path += length;
	}
	if (!out.length)
		buffer_add_byte(&out, '/');
	return buffer_take(&out);
}

bool path_is_plain(const char *path)
{
	scoped_free char *normal = path_normalise(path);

	return *path && strcmp(normal + 1, path) == 0;
}

const char *path_beneath(const char *path, const char *dir)
{
	size_t length = strlen(dir);

	if (strncmp(path, dir, length) != 0)
		return NULL;
	if (!length || dir[length - 1] == '/' || !path[length])
		return path + length;
	return path[length] == '/' ? path + length + 1 : NULL;
}

char *path_relative(const char *path, const char *dir)
{
	scoped_free char *parent = path_parent(dir), *rest = NULL;
	const char *inside = path_beneath(path, dir);

	if (inside)
		return xstrdup(inside);
	rest = path_relative(path, parent);
	return path_join("..", rest);
}

bool path_has_component(const char *path, const char *name)
{
	size_t wanted = strlen(name);

	while (*(path += strspn(path, "/"))) {
		size_t length = strcspn(path, "/");

		if (length == wanted && strncasecmp(path, name, length) == 0)
			return true;
		path += length;
	}
	return false;
}

const char *path_of_fd(char out[32], int fd)
{
	snprintf(out, 32, "/proc/self/fd/%d", fd);
	return out;
}
