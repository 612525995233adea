#include "core/sandbox/default_plan.h"

#include "core/sandbox/etc.h"
#include "core/util/file.h"
#include "core/util/path.h"

static const char *const system_directories[] = {
	"/usr", "/etc",	  "/opt",   "/bin",    "/sbin",
	"/lib", "/lib32", "/lib64", "/libx32", "/nix/store",
};
static const char *const hardware_directories[] = {
	"/sys/devices/system/cpu",
	"/sys/kernel/mm/transparent_hugepage",
};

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
	etc_add(plan);
	plan_override(plan, places->state, NULL);
	plan_override(plan, places->settings, NULL);
	plan_add(plan, MOUNT_HOME, places->home, NULL);
	add_beside(plan);
	plan_add(plan, MOUNT_WORKSPACE, places->workspace, places->workspace);
	return 0;
}
