/* The jail's file system as a list. Whatever is not listed does not exist inside. */
#ifndef CORE_JAIL_PLAN_H
#define CORE_JAIL_PLAN_H

#include "core/base/text.h"

enum step_kind {
	STEP_LINK,     /* A symbolic link to `source`. */
	STEP_READ,     /* The host's `source`, read-only. */
	STEP_HARDWARE, /* A folder of the host's sysfs, read-only. */
	STEP_SCRATCH,  /* An empty tmpfs. */
	STEP_PROC,
	STEP_DEV,
	STEP_HOME,
	STEP_WORKSPACE,
};

struct mount_step {
	enum step_kind kind;
	char *target, *source;
};

/* A host path that reads differently inside, wherever a STEP_READ would show it. */
struct override {
	char *path;
	char *content; /* NULL hides it. */
};

struct mount_plan {
	struct mount_step *steps; /* Parents first. */
	struct override *overrides;
	size_t step_count, override_count;
};

/* Absolute paths, with links resolved. */
struct jail_places {
	const char *workspace, *home, *state, *settings;
};

/* Refuses a workspace or a grant that would put our own state in reach. Always free the plan. */
int plan_build(struct mount_plan *, const struct jail_places *, const struct strlist *grants,
	       struct error *);
void plan_free(struct mount_plan *);

#define scoped_plan scoped(plan_free) struct mount_plan

#endif
