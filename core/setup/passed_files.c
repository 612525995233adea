#include "core/setup/passed_files.h"

#include <glob.h>
#include <sys/sysmacros.h>

#include "core/policy/host_sockets.h"
#include "core/sandbox/planner.h"
#include "core/util/file.h"
#include "core/util/path.h"

#define DEVICE_DEPTH_MAX 3

/* The path in the jail once the links in its directory's path, which this adds, are followed. */
static char *place_in_jail(struct mount_plan *plan, const char *path)
{
	scoped_free char *parent = path_parent(path);
	scoped_free char *reached = grants_add_links(plan, parent);

	return path_join(reached, path_base(path));
}

static bool has_step(const struct mount_plan *plan, const char *target)
{
	const struct mount_step *step = plan_step_at(plan, target);

	return step && text_equal(step->target, target);
}

static int add_socket(struct mount_plan *plan, struct carried *carried, const struct policy *policy,
		      const char *path, struct error *err)
{
	scoped_free char *real = host_socket_resolve(path);
	scoped_free char *warning = host_socket_warning(policy, path);
	scoped_free char *target = NULL;
	const char *inside;
	struct stat status;

	if (path_beneath(real, plan->places.state) || path_beneath(real, plan->places.settings))
		return error_set(err, "%s is one of fumehood's own; remove it from the profile",
				 path);
	if (stat(real, &status) == 0 && !S_ISSOCK(status.st_mode))
		return error_set(err, "%s is not a socket; %s", path,
				 S_ISDIR(status.st_mode)   ? "name the socket in that directory"
				 : S_ISCHR(status.st_mode) ? "list it under mounts.devices"
							   : "list a file under mounts.read");
	target = place_in_jail(plan, path);
	/* If the host's symlink is visible inside, it leads to the real path. */
	inside = plan_shows(plan, target) ? real : target;
	if (!has_step(plan, inside))
		plan_add(plan, MOUNT_SOCKET, inside, real)->warning = xstrdup_or_null(warning);
	CARRY(carried, CARRIED_IN, .what = path, .why = warning);
	return 0;
}

/* libdrm and others look a device up in sysfs by its number. */
static void add_description(struct mount_plan *plan, dev_t number)
{
	scoped_free char *link = xasprintf("/sys/dev/char/%u:%u", major(number), minor(number));
	scoped_free char *hardware_link = path_join(link, "device");
	scoped_free char *own = realpath(link, NULL);
	scoped_free char *hardware = realpath(hardware_link, NULL);

	if (!own || !hardware || !path_beneath(own, hardware))
		return;
	plan_add(plan, MOUNT_LINK, link, own);
	if (!plan_shows(plan, hardware))
		plan_add(plan, MOUNT_HARDWARE, hardware, hardware);
}

static bool is_terminal_or_memory(const char *real)
{
	return path_beneath(real, "/dev/pts") || path_beneath(real, "/dev/shm") ||
	       text_equal(real, "/dev/ptmx") || text_equal(real, "/dev");
}

/* Returns the number of devices at or beneath the path. In a directory, other files are skipped. */
static int add_device(struct mount_plan *plan, const char *path, int depth, struct error *err)
{
	scoped_free char *real = realpath(path, NULL);
	scoped_free char *target = NULL;
	scoped_strlist names = { 0 };
	struct stat status;
	int count = 0;

	if (!real || stat(real, &status) < 0)
		return 0;
	if (is_terminal_or_memory(real))
		return depth ? 0
			     : error_set(
				       err,
				       "the jail has its own %s; name the devices that are needed",
				       real);
	if (!path_beneath(real, "/dev") || !(S_ISCHR(status.st_mode) || S_ISDIR(status.st_mode)))
		return depth ? 0
			     : error_set(err, "%s is not a character device in /dev; %s", path,
					 S_ISSOCK(status.st_mode) ? "list it under mounts.sockets"
					 : S_ISBLK(status.st_mode)
						 ? "a disk would show every file, so remove it"
						 : "list it under mounts.read");
	if (S_ISDIR(status.st_mode)) {
		scoped_fd int dir = open(real, O_PATH | O_DIRECTORY | O_CLOEXEC);

		if (depth < DEVICE_DEPTH_MAX)
			file_list(dir, "", &names);
		for (size_t i = 0; i < names.count; i++) {
			scoped_free char *below = path_join(path, names.items[i]);

			count += add_device(plan, below, depth + 1, err);
		}
		return count;
	}
	if (!has_step(plan, real)) {
		plan_add(plan, MOUNT_DEVICE, real, real);
		add_description(plan, status.st_rdev);
	}
	target = place_in_jail(plan, path);
	if (!plan_shows(plan, target))
		plan_add(plan, MOUNT_LINK, target, real);
	return 1;
}

static int add_devices(struct mount_plan *plan, struct carried *carried, const char *pattern,
		       struct error *err)
{
	glob_t found = { 0 };
	int count = 0;

	glob(pattern, 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc && count >= 0; i++) {
		int more = add_device(plan, found.gl_pathv[i], 0, err);

		count = more < 0 ? -1 : count + more;
	}
	globfree(&found);
	if (count > 0)
		CARRY(carried, CARRIED_IN, .what = pattern);
	else if (count == 0)
		CARRY(carried, CARRIED_LEFT_OUT, .what = pattern,
		      .why = "this machine has no such device",
		      .step = "load its driver, or correct mounts.devices");
	return MIN(count, 0);
}

int passed_files_plan(struct mount_plan *plan, struct carried *carried, const struct policy *policy,
		      struct error *err)
{
	policy_foreach(entry, policy, KEY_ANY) {
		scoped_free char *path = NULL;

		if (entry->key != KEY_SOCKETS && entry->key != KEY_DEVICES)
			continue;
		path = policy_place(policy, entry->text);
		if (!path)
			CARRY(carried, CARRIED_LEFT_OUT, .what = entry->text, .from = entry->origin,
			      .why = "its variable does not hold an absolute path",
			      .step = "set the variable");
		else if ((entry->key == KEY_SOCKETS ? add_socket(plan, carried, policy, path, err)
						    : add_devices(plan, carried, path, err)) < 0)
			return error_wrap(err, "%s: mounts.%s", entry->origin,
					  key_name(entry->key));
	}
	return 0;
}
