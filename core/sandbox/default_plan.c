#include "core/sandbox/default_plan.h"

#include <glob.h>

#include "core/sandbox/loopback.h"
#include "core/sandbox/plan.h"
#include "core/util/file.h"
#include "core/util/path.h"

#define INCLUDES_MAX 3

static const char *const system_directories[] = {
	"/usr", "/etc",	  "/opt",   "/bin",    "/sbin",
	"/lib", "/lib32", "/lib64", "/libx32", "/nix/store",
};
static const char *const hardware_directories[] = {
	"/sys/devices/system/cpu",
	"/sys/kernel/mm/transparent_hugepage",
};

/* Root owns the system's secrets, and so could read them without any capability. */
static void hide_private_files(struct mount_plan *plan, int root, const char *directory)
{
	scoped_strlist names = { 0 };

	if (file_list(root, directory + 1, &names) < 0)
		plan_override(plan, directory, NULL);
	for (size_t i = 0; i < names.count; i++) {
		scoped_free char *path = path_join(directory, names.items[i]);
		struct stat status;

		if (lstat(path, &status) < 0)
			continue;
		if (!(status.st_mode & S_IROTH))
			plan_override(plan, path, NULL);
		else if (S_ISDIR(status.st_mode))
			hide_private_files(plan, root, path);
	}
}

static void add_etc_file(struct mount_plan *plan, const char *etc, const char *name, char *content)
{
	scoped_free char *path = path_join(etc, name);

	plan_override(plan, path, content);
}

/*
 * ssh refuses an included file that belongs to `nobody`, as root's files appear to in a user
 * namespace. The jail therefore gets copies that belong to the user.
 */
static void copy_ssh_includes(struct mount_plan *plan, const char *path, int depth)
{
	scoped_free char *real = file_real_path(path);
	scoped_buffer text = { 0 };
	struct stat status;
	char *lines, *words;

	if (!real || depth > INCLUDES_MAX || stat(real, &status) < 0 ||
	    !(status.st_mode & S_IROTH) || !S_ISREG(status.st_mode) ||
	    file_read(AT_FDCWD, real, &text, 1 << 20) < 0)
		return;
	if (depth)
		plan_override(plan, real, xstrdup(buffer_text(&text)));
	for (char *line = text.length ? strtok_r(text.data, "\n", &lines) : NULL; line;
	     line = strtok_r(NULL, "\n", &lines)) {
		const char *word = strtok_r(line, " \t=", &words);

		if (!word || strcasecmp(word, "Include") != 0)
			continue;
		while ((word = strtok_r(NULL, " \t\"", &words))) {
			scoped_free char *pattern = path_join(*word == '/' ? "" : "/etc/ssh", word);
			glob_t found = { 0 };

			glob(pattern, 0, NULL, &found);
			for (size_t i = 0; i < found.gl_pathc; i++)
				copy_ssh_includes(plan, found.gl_pathv[i], depth + 1);
			globfree(&found);
		}
	}
}

/* Adds the files of /etc that have other content inside the jail. */
static void add_etc(struct mount_plan *plan)
{
	scoped_free char *real = file_real_path("/etc");
	scoped_fd int root = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);
	const char *etc = real ? real : "/etc";

	add_etc_file(plan, etc, "resolv.conf", xstrdup("nameserver " JAIL_DNS_ADDRESS "\n"));
	add_etc_file(plan, etc, "hostname", xstrdup(JAIL_HOST_NAME "\n"));
	add_etc_file(plan, etc, "hosts",
		     xstrdup("127.0.0.1 localhost\n::1 localhost\n127.0.1.1 " JAIL_HOST_NAME "\n"));
	add_etc_file(plan, etc, "nsswitch.conf",
		     xstrdup("passwd: files\ngroup: files\nhosts: files dns\n"));
	copy_ssh_includes(plan, "/etc/ssh/ssh_config", 0);
	if (geteuid() == 0)
		hide_private_files(plan, root, etc);
}

static void add_system(struct mount_plan *plan)
{
	for (size_t i = 0; i < ARRAY_SIZE(system_directories); i++) {
		const char *path = system_directories[i];
		scoped_free char *real = file_real_path(path);

		if (real)
			plan_add(plan, text_starts(real, "/usr/") ? MOUNT_LINK : MOUNT_READ, path,
				 real)
				->is_system = true;
	}
	for (size_t i = 0; i < ARRAY_SIZE(hardware_directories); i++)
		if (access(hardware_directories[i], X_OK) == 0)
			plan_add(plan, MOUNT_HARDWARE, hardware_directories[i],
				 hardware_directories[i]);
	for (size_t i = 0; temporary_directories[i]; i++)
		plan_add(plan, MOUNT_TEMPORARY, temporary_directories[i], NULL);
	plan_add(plan, MOUNT_PROC, "/proc", NULL);
	plan_add(plan, MOUNT_DEV, "/dev", NULL);
}

static int check_places(const struct jail_places *places, struct error *err)
{
	const char *workspace = places->workspace;
	const char *held = path_beneath(places->home, workspace)    ? "your home directory"
			   : path_beneath(places->state, workspace) ? "fumehood's state directory"
			   : path_beneath(places->settings, workspace) ? "fumehood's settings"
								       : NULL;

	if (held)
		return error_set(err,
				 "the workspace %s holds %s, which the jail must not see; go to "
				 "a project's directory, or name one with -C",
				 workspace, held);
	if (path_beneath(workspace, places->state))
		return error_set(err,
				 "the workspace %s is inside fumehood's state directory; name a "
				 "project's directory with -C",
				 workspace);
	if (text_equal(places->home, "/"))
		return error_set(
			err, "HOME is /, which cannot be made private; set HOME to a directory");
	return 0;
}

/* Files created beside the workspace, such as a git worktree, must outlast the run. */
static void add_beside(struct mount_plan *plan)
{
	scoped_free char *parent = path_parent(plan->places.workspace);
	const struct mount_step *nearest = plan_step_at(plan, parent);

	if (parent[1] && (!nearest || nearest->kind == MOUNT_TEMPORARY))
		plan_add(plan, MOUNT_BESIDE, parent, NULL);
}

int plan_begin(struct mount_plan *plan, const struct jail_places *places, struct error *err)
{
	if (check_places(places, err) < 0)
		return -1;
	plan->places = *places;
	add_system(plan);
	add_etc(plan);
	plan_override(plan, places->state, NULL);
	plan_override(plan, places->settings, NULL);
	plan_add(plan, MOUNT_HOME, places->home, NULL);
	add_beside(plan);
	plan_add(plan, MOUNT_WORKSPACE, places->workspace, places->workspace);
	return 0;
}
