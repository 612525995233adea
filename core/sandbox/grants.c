#include "core/sandbox/grants.h"

#include "core/util/file.h"
#include "core/util/path.h"

char *grants_add_links(struct mount_plan *plan, const char *path)
{
	char *done = xstrdup("/");

	while (*(path += strspn(path, "/"))) {
		bool in_home = path_beneath(done, plan->places.home);
		scoped_free char *name =
			xstrndup(path, in_home ? strlen(path) : strcspn(path, "/"));
		char *next = path_join(done, name), *real = in_home ? NULL : file_real_path(next);

		path += strlen(name);
		if (real && !text_equal(real, next) && !plan_shows(plan, next))
			plan_add(plan, MOUNT_LINK, next, real);
		free(done);
		done = real ? real : next;
		free(real ? next : NULL);
	}
	return done;
}

static int check(const struct jail_places *places, const char *path, const char *real,
		 const struct stat *status, enum mount_kind kind, struct error *err)
{
	if (path_beneath(real, places->state) || path_beneath(real, places->settings))
		return error_set(err, "%s is fumehood's own; remove it", path);
	if (text_equal(real, "/") || text_equal(real, places->home) ||
	    path_beneath(real, "/proc") || path_beneath(real, "/dev"))
		return error_set(err,
				 "%s cannot be granted, since the jail has its own; name the "
				 "directories that are needed",
				 path);
	if (kind == MOUNT_SCRATCH && !S_ISDIR(status->st_mode))
		return error_set(err, "%s is not a directory; for a file, use mounts.copy", path);
	if (!S_ISDIR(status->st_mode) && !S_ISREG(status->st_mode))
		return error_set(err, "%s is not a file or a directory; remove it", path);
	return 0;
}

static void show(struct mount_plan *plan, enum mount_kind kind, const char *target,
		 const char *real)
{
	const struct mount_step *shown = plan_shows(plan, target);

	if (!shown || (kind == MOUNT_SCRATCH && shown->kind == MOUNT_READ))
		plan_add(plan, kind, target, real);
}

int grants_add(struct mount_plan *plan, enum mount_kind kind, const char *path, struct error *err)
{
	scoped_free char *real = file_real_path(path);
	scoped_free char *target = NULL;
	struct stat status;

	/* Profiles list the directories of tools that may not be installed. */
	if (!real || stat(real, &status) < 0)
		return file_is_missing(errno) ? 0 : error_errno(err, "open %s", path);
	if (check(&plan->places, path, real, &status, kind, err) < 0)
		return -1;
	if (plan_hides(plan, real))
		return 0;
	target = grants_add_links(plan, path);
	show(plan, kind, real, real);
	/* If the host's symlink is visible inside, it already leads to the real path. */
	if (!plan_shows(plan, target))
		plan_add(plan, kind, target, real);
	return 0;
}
