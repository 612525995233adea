#include "core/sandbox/plan.h"

#include "core/store/session.h"
#include "core/util/account.h"
#include "core/util/file.h"
#include "core/util/path.h"

const char *const temporary_directories[] = { "/tmp", "/var/tmp", "/run", "/dev/shm", NULL };

const char *const mount_kind_names[] = { "link",    "read", "hardware",	 "temporary",
					 "proc",    "dev",  "home",	 "beside",
					 "scratch", "keep", "workspace", NULL };

SCHEMA_DEFINE(mount_step, MOUNT_STEP_FIELDS)
SCHEMA_DEFINE(override, OVERRIDE_FIELDS)

struct mount_step *plan_add(struct mount_plan *plan, enum mount_kind kind, const char *target,
			    const char *source)
{
	struct mount_step *step = array_push(plan->steps, plan->step_count);

	*step = (struct mount_step){ kind, xstrdup(target), xstrdup_or_null(source), false };
	return step;
}

void plan_override(struct mount_plan *plan, const char *path, char *content)
{
	*array_push(plan->overrides, plan->override_count) =
		(struct override){ xstrdup(path), content };
}

/* The user's entry may come from a directory service, which the jail cannot reach. */
void plan_add_account(struct mount_plan *plan, const struct account *user)
{
	scoped_free char *real = file_real_path("/etc");
	scoped_free char *passwd = path_join(real ?: "/etc", "passwd");
	scoped_free char *group = path_join(real ?: "/etc", "group");

	plan_override(plan, passwd,
		      xasprintf("%s:x:%u:%u:%s:%s:%s\n%snobody:x:65534:65534::/:/bin/false\n",
				user->name ? user->name : "user", geteuid(), getegid(),
				user->name ? user->full_name : "", plan->places.home,
				user->name ? user->shell : "/bin/sh",
				geteuid() ? "root:x:0:0:root:/root:/bin/sh\n" : ""));
	plan_override(plan, group,
		      xasprintf("%s:x:%u:\n%snogroup:x:65534:\n",
				user->group ? user->group : "user", getegid(),
				getegid() ? "root:x:0:\n" : ""));
}

const struct mount_step *plan_step_at(const struct mount_plan *plan, const char *path)
{
	const struct mount_step *nearest = NULL;

	for (size_t i = 0; i < plan->step_count; i++) {
		const struct mount_step *step = &plan->steps[i];

		if (path_beneath(path, step->target) &&
		    (!nearest || strlen(step->target) >= strlen(nearest->target)))
			nearest = step;
	}
	return nearest;
}

const struct mount_step *plan_shows(const struct mount_plan *plan, const char *path)
{
	const struct mount_step *nearest = plan_step_at(plan, path);

	return nearest && nearest->source && nearest->kind != MOUNT_KEEP ? nearest : NULL;
}

bool plan_hides(const struct mount_plan *plan, const char *path)
{
	for (size_t i = 0; i < plan->override_count; i++)
		if (!plan->overrides[i].content && path_beneath(path, plan->overrides[i].path))
			return true;
	return false;
}

static int parents_first(const void *a, const void *b)
{
	const struct mount_step *left = a, *right = b;
	int order = strcmp(left->target, right->target);

	return order ? order : (int)left->kind - (int)right->kind;
}

char *plan_beside_directory(const struct mount_plan *plan)
{
	scoped_free char *parent = path_parent(plan->places.workspace);
	const struct mount_step *nearest = plan_step_at(plan, parent);
	const char *rest = nearest ? path_beneath(parent, nearest->target) : NULL;

	if (!nearest || (nearest->kind != MOUNT_HOME && nearest->kind != MOUNT_BESIDE))
		return NULL;
	return xasprintf("%s%s%s", nearest->kind == MOUNT_HOME ? SESSION_HOME : SESSION_BESIDE,
			 *rest ? "/" : "", rest);
}

void plan_finish(struct mount_plan *plan)
{
	array_sort(plan->steps, plan->step_count, sizeof(*plan->steps), parents_first);
}

void plan_free(struct mount_plan *plan)
{
	for (size_t i = 0; i < plan->step_count; i++)
		schema_free(mount_step_schema(), &plan->steps[i]);
	for (size_t i = 0; i < plan->override_count; i++)
		schema_free(override_schema(), &plan->overrides[i]);
	strlist_free(&plan->layers);
	free(plan->steps);
	free(plan->overrides);
	*plan = (struct mount_plan){ 0 };
}
