/* Chooses the git settings that the jail gets, and records those that it does not. */
#ifndef CORE_SETUP_GIT_CARRY_H
#define CORE_SETUP_GIT_CARRY_H

#include "core/git/settings.h"
#include "core/setup/layout.h"

/* Its functions remove secrets, and record a file that they leave out. */
struct git_carry {
	const struct policy *policy;
	const struct mount_plan *plan;
	struct carried *carried;
	void (*write)(void *context, const char *path, struct buffer *content);
	void (*copy)(void *context, const char *source, const char *path); /* Also a directory. */
	void *context;
};

/* Appends the jail's global config, and provides the files that it names. */
void git_carry_settings(struct buffer *config, const struct git_carry *,
			const struct git_settings *);

#endif
