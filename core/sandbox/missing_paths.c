#include "core/sandbox/missing_paths.h"

#include "core/util/file.h"
#include "core/util/path.h"

#define LINKS_MAX 16

char *link_target(int dir, const char *name, const char *path)
{
	scoped_free char *text = file_read_link(dir, name);
	scoped_free char *parent = path_parent(path);
	scoped_free char *joined = text ? path_join(*text == '/' ? "" : parent, text) : NULL;

	return joined ? path_normalise(joined) : NULL;
}

/* Returns the length of the path up to the end of its first symlink, or 0 with errno set. */
static size_t find_link(int root, const char *path)
{
	for (const char *end = path; *end;) {
		scoped_free char *start = NULL;
		struct stat status;

		end = strchrnul(end + 1, '/');
		start = xstrndup(path, (size_t)(end - path));
		if (file_stat_beneath(root, start + 1, &status) < 0)
			return 0;
		if (S_ISLNK(status.st_mode))
			return (size_t)(end - path);
	}
	errno = EEXIST;
	return 0;
}

char *missing_path_find(const struct mount_plan *plan, int root, const char *path)
{
	scoped_free char *at = xstrdup(path);
	size_t rest = 0; /* The length of what follows a link of the workspace. */
	struct stat status;

	if (file_stat_beneath(root, path + 1, &status) == 0 && !S_ISLNK(status.st_mode))
		return NULL;
	for (int links = 0; links < LINKS_MAX && !path_beneath(at, "/proc"); links++) {
		size_t length = find_link(root, at);
		scoped_free char *link = NULL, *target = NULL;
		char *next;
		scoped_fd int parent = -1;

		if (!length)
			return errno == ENOENT ? xstrndup(at, strlen(at) - rest) : NULL;
		link = xstrndup(at, length);
		parent = file_open_parent(root, link + 1);
		target = link_target(parent, path_base(link), link);
		if (!target || !target[1])
			return NULL;
		rest = plan_directory_at(plan, link) ? strlen(at + length)
						     : MIN(rest, strlen(at + length));
		next = xasprintf("%s%s", target, at + length);
		free(at);
		at = next;
	}
	return NULL;
}

int plan_check_read(const struct mount_plan *plan, const char *path, struct error *err)
{
	const struct jail_places *places = &plan->places;
	scoped_free char *real = realpath(path, NULL);
	struct stat status;

	if (!real || stat(real, &status) < 0 || access(real, R_OK) < 0)
		return error_errno(err, "read %s", path);
	if (path_beneath(real, places->state) || path_beneath(real, places->settings))
		return error_set(err,
				 "%s holds fumehood's own state or settings, which no jail "
				 "may read",
				 path);
	if (path_beneath(places->home, real))
		return error_set(err,
				 "%s holds your whole home directory, with its keys and tokens; "
				 "name the directories that are needed",
				 path);
	if (plan_directory_at(plan, real))
		return error_set(
			err, "%s is in %s, which the jail has; for a hidden file, use --reveal",
			path,
			plan_part_at(plan, real) ? "a directory of mounts.write" : "the workspace");
	if (path_beneath(real, "/proc") || path_beneath(real, "/dev") ||
	    text_index(temporary_directories, real) >= 0)
		return error_set(err, "the jail has its own %s; name %s", path,
				 path_beneath(real, "/dev") ? "a device under mounts.devices"
							    : "the directories that are needed");
	if (!S_ISDIR(status.st_mode) && !S_ISREG(status.st_mode))
		return error_set(err,
				 "%s is not a file or a directory; list a socket under "
				 "mounts.sockets in a profile",
				 path);
	if (plan_overrides(plan, real))
		return error_set(err,
				 "%s is hidden from the jail, since it may hold secrets; to "
				 "override that, list it under mounts.read in a profile",
				 path);
	return 0;
}

bool path_is_private(const char *path, const char *home)
{
	scoped_free char *real = realpath(path, NULL);
	const char *named = path_beneath(path, home),
		   *reached = real ? path_beneath(real, home) : NULL;

	return (named && *named == '.') || (reached && *reached == '.');
}
