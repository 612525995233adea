#include "core/policy/doubts.h"

#include "core/base/path.h"
#include "core/policy/layers.h"
#include "core/policy/words.h"

static void doubt_command(struct strlist *out, const struct rule *rule)
{
	size_t length = words_command_length(rule->pattern);

	if (rule->pattern[length] && rule->pattern[length - 1] == ' ')
		strlist_adopt(out, xasprintf("%s: '%s' does not match a shell's '%c'; each program "
					     "is judged alone, so write a rule for one of them",
					     rule->origin, rule->pattern, rule->pattern[length]));
}

static void doubt_path(struct strlist *out, const struct policy *policy, const struct rule *rule,
		       const char *workspace)
{
	scoped_free char *place =
		rule->in_home ? policy_place(policy, rule->pattern) : xstrdup(rule->pattern);
	const char *inside = place && *place == '/' ? path_beneath(place, workspace) : NULL;

	if (inside && !text_equal(workspace, policy->home))
		strlist_adopt(out, xasprintf("%s: '%s' matches nothing; a path in the workspace "
					     "starts at its top, so write '/%s'",
					     rule->origin, rule->pattern, *inside ? inside : "*"));
}

void doubts_find(struct strlist *out, const struct policy *policy, const char *workspace)
{
	scoped_free char *misnamed = path_join(workspace, ".fumehood.yml");

	if (layers_await_trust(policy))
		strlist_add(out, LAYERS_AWAIT_TRUST);
	if (access(misnamed, F_OK) == 0)
		strlist_add(out, ".fumehood.yml is not read; rename it to " REPOSITORY_PROFILE);
	for (const struct profile *layer = policy->layers; layer < policy->layers + policy->count;
	     layer++) {
		const struct section *commands = &layer->sections[ACTION_EXEC],
				     *files = &layer->sections[ACTION_WRITE];

		if (layer->is_default || layer->remembered)
			continue;
		for (size_t i = 0; i < commands->count; i++)
			doubt_command(out, &commands->rules[i]);
		for (size_t i = 0; i < files->count; i++)
			doubt_path(out, policy, &files->rules[i], workspace);
	}
}
