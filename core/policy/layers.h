/* Finds the profiles that apply to a run, stacks them, and warns about likely mistakes in them. */
#ifndef CORE_POLICY_LAYERS_H
#define CORE_POLICY_LAYERS_H

#include "core/policy/policy.h"

#define REPOSITORY_PROFILE ".fumehood.yaml"
#define LAYERS_AWAIT_TRUST                                                                         \
	REPOSITORY_PROFILE " is not trusted as it stands, so only its stricter rules count; read " \
			   "it, then run 'fumehood profile trust'"

/* Whether a -p argument is a path, and not the name of a profile. */
bool layers_is_file(const char *profile);
/*
 * Loads default, the profile of the assistant called `command`, the user's, the repository's and
 * each of `profiles`, with what they extend. Free the policy even after a failure.
 */
int layers_load(struct policy *, const char *workspace, const char *command,
		const struct strlist *profiles, struct error *);

/* Whether the repository's profile has settings that are ignored until it is trusted. */
bool layers_await_trust(const struct policy *);
/* Stores the digest of the repository's profile that the user trusts. NULL revokes the trust. */
int layers_trust(const char *workspace, const struct digest *, struct error *);
/* Every profile that has a name, as an array of `name`, `kind` and `path`, or NULL. */
json_t *layers_list(struct error *);

/*
 * Adds a message for each setting that is valid, but will not do what its author expects. Returns
 * whether any prevents a session from starting.
 */
bool policy_lint(struct strlist *out, const struct policy *, const char *workspace);

#endif
