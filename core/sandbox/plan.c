#include "core/sandbox/plan.h"

#include "core/util/account.h"
#include "core/util/path.h"

const char *const temporary_directories[] = { "/tmp", "/var/tmp", "/run", "/dev/shm", NULL };

const char *const mount_kind_names[] = { "link",      "read", "hardware",  "socket", "device",
					 "temporary", "proc", "dev",	   "home",   "beside",
					 "scratch",   "keep", "workspace", NULL };

SCHEMA_DEFINE(mount_step, MOUNT_STEP_FIELDS)
SCHEMA_DEFINE(override, OVERRIDE_FIELDS)
SCHEMA_DEFINE(jail_places, JAIL_PLACES_FIELDS)
SCHEMA_DEFINE(plan_part, PLAN_PART_FIELDS)
SCHEMA_DEFINE(mount_plan, MOUNT_PLAN_FIELDS)

void plan_override(struct mount_plan *plan, const char *path, char *content)
{
	*array_push(plan->overrides.items, plan->overrides.count) =
		(struct override){ xstrdup(path), content };
}

const char *plan_user_name(const struct account *user)
{
	return user->name ? user->name : "user";
}

/*
 * The user's entry may come from a directory service, which the jail cannot reach. Its password is
 * empty for sshd's sake: see sshd.h.
 */
void plan_add_account(struct mount_plan *plan, const struct account *user)
{
	scoped_free char *real = realpath("/etc", NULL);
	scoped_free char *passwd = path_join(real ?: "/etc", "passwd");
	scoped_free char *group = path_join(real ?: "/etc", "group");

	plan_override(plan, passwd,
		      xasprintf("%s::%u:%u:%s:%s:%s\n%snobody:x:65534:65534::/:/bin/false\n",
				plan_user_name(user), geteuid(), getegid(),
				user->name ? user->full_name : "", plan->places.home,
				user->name ? user->shell : "/bin/sh",
				geteuid() ? "root:x:0:0:root:/root:/bin/sh\n" : ""));
	plan_override(plan, group,
		      xasprintf("%s:x:%u:\n%snogroup:x:65534:\n",
				user->group ? user->group : "user", getegid(),
				getegid() ? "root:x:0:\n" : ""));
}

void plan_add_system_layer(struct mount_plan *plan, const char *layer)
{
	array_foreach(struct mount_step, step, plan->steps.items, plan->steps.count) {
		scoped_free char *part = step->is_system && step->kind == MOUNT_READ
						 ? path_join(layer, step->source + 1)
						 : NULL;

		if (part && access(part, F_OK) == 0)
			schema_set_text(&step->layer, part);
	}
}

const struct mount_step *plan_step_at(const struct mount_plan *plan, const char *path)
{
	const struct mount_step *nearest = NULL;

	for (size_t i = 0; i < plan->steps.count; i++) {
		const struct mount_step *step = &plan->steps.items[i];

		if (path_beneath(path, step->target) &&
		    (!nearest || strlen(step->target) >= strlen(nearest->target)))
			nearest = step;
	}
	return nearest;
}

const struct plan_part *plan_part_at(const struct mount_plan *plan, const char *path)
{
	array_foreach(const struct plan_part, part, plan->parts.items, plan->parts.count)
		if (path_beneath(path, part->directory))
			return part;
	return NULL;
}

const char *plan_directory_at(const struct mount_plan *plan, const char *path)
{
	const struct plan_part *part = plan_part_at(plan, path);

	if (part)
		return part->directory;
	return path_beneath(path, plan->places.workspace) ? plan->places.workspace : NULL;
}

bool plan_holds_directory(const struct mount_plan *plan, const char *path)
{
	array_foreach(const struct plan_part, part, plan->parts.items, plan->parts.count)
		if (path_beneath(part->directory, path))
			return true;
	return path_beneath(plan->places.workspace, path);
}

bool plan_hides(const struct mount_plan *plan, const char *path)
{
	for (size_t i = 0; i < plan->overrides.count; i++)
		if (!plan->overrides.items[i].content &&
		    path_beneath(path, plan->overrides.items[i].path))
			return true;
	return false;
}

bool plan_overrides(const struct mount_plan *plan, const char *path)
{
	for (size_t i = 0; i < plan->overrides.count; i++)
		if (path_beneath(path, plan->overrides.items[i].path))
			return true;
	return false;
}
