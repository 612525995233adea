/* Finds the profiles that apply to a run, and stacks them. */
#ifndef CORE_POLICY_LAYERS_H
#define CORE_POLICY_LAYERS_H

#include "core/policy/policy.h"

#define REPOSITORY_PROFILE ".fumehood.yaml"

/* Whether a -p argument names a file, and not a profile of ours or of the settings folder. */
bool layers_is_file(const char *profile);
/*
 * Loads default, the profile of the assistant called `command`, the user's, the repository's and
 * each of `profiles`, with what they extend. Free the policy even after a failure.
 */
int layers_load(struct policy *, const char *workspace, const char *command,
		const struct strlist *profiles, struct error *);

#endif
