#include "core/jail/plan.h"

#include <grp.h>
#include <pwd.h>

#include "core/base/file.h"
#include "core/base/path.h"
#include "core/jail/network.h"

static const char *const system_folders[] = {
	"/usr", "/etc",	  "/opt",   "/bin",    "/sbin",
	"/lib", "/lib32", "/lib64", "/libx32", "/nix/store",
};
static const char *const hardware_folders[] = {
	"/sys/devices/system/cpu",
	"/sys/kernel/mm/transparent_hugepage",
};
static const char *const scratch_folders[] = { "/tmp", "/var/tmp", "/run", "/dev/shm" };

static void add_step(struct mount_plan *plan, enum step_kind kind, const char *target,
		     const char *source)
{
	*array_push(plan->steps, plan->step_count) =
		(struct mount_step){ kind, xstrdup(target), xstrdup_or_null(source) };
}

static void add_override(struct mount_plan *plan, const char *path, char *content)
{
	*array_push(plan->overrides, plan->override_count) =
		(struct override){ xstrdup(path), content };
}

static void add_system(struct mount_plan *plan)
{
	for (size_t i = 0; i < ARRAY_SIZE(system_folders); i++) {
		const char *path = system_folders[i];
		scoped_free char *real = realpath(path, NULL);

		if (real)
			add_step(plan, text_starts(real, "/usr/") ? STEP_LINK : STEP_READ, path,
				 real);
	}
	for (size_t i = 0; i < ARRAY_SIZE(hardware_folders); i++)
		if (access(hardware_folders[i], X_OK) == 0)
			add_step(plan, STEP_HARDWARE, hardware_folders[i], hardware_folders[i]);
	for (size_t i = 0; i < ARRAY_SIZE(scratch_folders); i++)
		add_step(plan, STEP_SCRATCH, scratch_folders[i], NULL);
	add_step(plan, STEP_PROC, "/proc", NULL);
	add_step(plan, STEP_DEV, "/dev", NULL);
}

/* Root owns the system's secrets, and so could read them without any capability. */
static void hide_private_files(struct mount_plan *plan, int root, const char *folder)
{
	scoped_strlist names = { 0 };

	if (file_list(root, folder + 1, &names) < 0)
		add_override(plan, folder, NULL);
	for (size_t i = 0; i < names.count; i++) {
		scoped_free char *path = path_join(folder, names.items[i]);
		struct stat status;

		if (lstat(path, &status) < 0)
			continue;
		if (!(status.st_mode & S_IROTH))
			add_override(plan, path, NULL);
		else if (S_ISDIR(status.st_mode))
			hide_private_files(plan, root, path);
	}
}

static void add_etc_file(struct mount_plan *plan, const char *etc, const char *name, char *content)
{
	scoped_free char *path = path_join(etc, name);

	add_override(plan, path, content);
}

/* The user's entry may come from a directory service, which the jail cannot reach. */
static void add_etc(struct mount_plan *plan, const char *home)
{
	scoped_free char *real = realpath("/etc", NULL);
	scoped_fd int root = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);
	const char *etc = real ? real : "/etc";
	const struct passwd *user = getpwuid(geteuid());
	const struct group *group = getgrgid(getegid());

	add_etc_file(plan, etc, "passwd",
		     xasprintf("%s:x:%u:%u:%s:%s:%s\n%snobody:x:65534:65534::/:/bin/false\n",
			       user ? user->pw_name : "user", geteuid(), getegid(),
			       user ? user->pw_gecos : "", home, user ? user->pw_shell : "/bin/sh",
			       geteuid() ? "root:x:0:0:root:/root:/bin/sh\n" : ""));
	add_etc_file(plan, etc, "group",
		     xasprintf("%s:x:%u:\n%snogroup:x:65534:\n", group ? group->gr_name : "user",
			       getegid(), getegid() ? "root:x:0:\n" : ""));
	add_etc_file(plan, etc, "resolv.conf", xstrdup("nameserver " JAIL_DNS_ADDRESS "\n"));
	add_etc_file(plan, etc, "hostname", xstrdup(JAIL_HOST_NAME "\n"));
	add_etc_file(plan, etc, "hosts",
		     xstrdup("127.0.0.1 localhost\n::1 localhost\n127.0.1.1 " JAIL_HOST_NAME "\n"));
	add_etc_file(plan, etc, "nsswitch.conf",
		     xstrdup("passwd: files\ngroup: files\nhosts: files dns\n"));
	if (geteuid() == 0)
		hide_private_files(plan, root, etc);
}

static int check_places(const struct jail_places *places, struct error *err)
{
	const char *workspace = places->workspace;
	const char *held = path_beneath(places->home, workspace)       ? "your home folder"
			   : path_beneath(places->state, workspace)    ? "fumehood's state folder"
			   : path_beneath(places->settings, workspace) ? "fumehood's settings"
								       : NULL;

	if (held)
		return error_set(err,
				 "the workspace %s holds %s, which the jail must not see; go to "
				 "a project's folder, or name one with -C",
				 workspace, held);
	if (path_beneath(workspace, places->state))
		return error_set(err,
				 "the workspace %s is inside fumehood's state folder; name a "
				 "project's folder with -C",
				 workspace);
	if (text_equal(places->home, "/"))
		return error_set(err,
				 "HOME is /, which cannot be made private; set HOME to a folder");
	return 0;
}

/* Whether the host's own entry at this path shows inside already. */
static bool is_visible(const struct mount_plan *plan, const char *path)
{
	const struct mount_step *nearest = NULL;

	for (size_t i = 0; i < plan->step_count; i++) {
		const struct mount_step *step = &plan->steps[i];

		if (path_beneath(path, step->target) &&
		    (!nearest || strlen(step->target) >= strlen(nearest->target)))
			nearest = step;
	}
	return nearest && nearest->source;
}

static int add_grant(struct mount_plan *plan, const struct jail_places *places, const char *path,
		     struct error *err)
{
	scoped_free char *real = realpath(path, NULL);
	struct stat status;

	/* Profiles list the folders of tools that may not be installed. */
	if (!real || stat(real, &status) < 0)
		return file_is_missing(errno) ? 0 : error_errno(err, "mounts.read: open %s", path);
	if (path_beneath(real, places->state) || path_beneath(real, places->settings))
		return error_set(err, "mounts.read: %s is fumehood's own; remove it", path);
	if (text_equal(real, "/") || text_equal(real, places->home) ||
	    path_beneath(real, "/proc") || path_beneath(real, "/dev"))
		return error_set(err,
				 "mounts.read: %s cannot be granted, since the jail has its "
				 "own; name the folders that are needed",
				 path);
	if (!S_ISDIR(status.st_mode) && !S_ISREG(status.st_mode))
		return error_set(err, "mounts.read: %s is not a file or a folder; remove it", path);
	if (!is_visible(plan, real))
		add_step(plan, STEP_READ, real, real);
	if (!is_visible(plan, path))
		add_step(plan, STEP_READ, path, real);
	return 0;
}

static int parents_first(const void *a, const void *b)
{
	const struct mount_step *left = a, *right = b;
	int order = strcmp(left->target, right->target);

	return order ? order : (int)left->kind - (int)right->kind;
}

int plan_build(struct mount_plan *plan, const struct jail_places *places,
	       const struct strlist *grants, struct error *err)
{
	scoped_strlist sorted = { 0 };

	if (check_places(places, err) < 0)
		return -1;
	add_system(plan);
	add_etc(plan, places->home);
	add_override(plan, places->state, NULL);
	add_override(plan, places->settings, NULL);
	add_step(plan, STEP_HOME, places->home, NULL);
	add_step(plan, STEP_WORKSPACE, places->workspace, places->workspace);
	strlist_extend(&sorted, grants);
	strlist_sort(&sorted);
	for (size_t i = 0; i < sorted.count; i++)
		if (add_grant(plan, places, sorted.items[i], err) < 0)
			return -1;
	array_sort(plan->steps, plan->step_count, sizeof(*plan->steps), parents_first);
	return 0;
}

void plan_free(struct mount_plan *plan)
{
	for (size_t i = 0; i < plan->step_count; i++) {
		free(plan->steps[i].target);
		free(plan->steps[i].source);
	}
	for (size_t i = 0; i < plan->override_count; i++) {
		free(plan->overrides[i].path);
		free(plan->overrides[i].content);
	}
	free(plan->steps);
	free(plan->overrides);
	*plan = (struct mount_plan){ 0 };
}
