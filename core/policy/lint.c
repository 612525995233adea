#include "core/policy/lint.h"

#include "core/policy/layers.h"
#include "core/policy/rule.h"
#include "core/util/path.h"

/* Warns about a rule that was pasted from a word processor, or from an assistant's own settings. */
static void lint_pasted(struct strlist *out, const struct rule *rule)
{
	static const char *const curly[] = { "“", "”", "„", "‘", "‚", "«" };
	const char *pattern = rule->pattern;
	size_t tool = strspn(pattern, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz");
	bool is_curly = text_starts(pattern, "’");

	for (size_t i = 0; i < ARRAY_SIZE(curly); i++)
		is_curly |= strstr(pattern, curly[i]) != NULL;
	if (is_curly)
		strlist_adopt(out, xasprintf("%s: '%s' has curly quotes, which match only "
					     "themselves; write straight ones",
					     rule->origin, pattern));
	else if (tool && pattern[tool] == '(' && text_ends(pattern, ")"))
		strlist_adopt(out,
			      xasprintf("%s: '%s' is in an assistant's own syntax, and matches "
					"nothing; write the pattern alone, like '%s'",
					rule->origin, pattern,
					rule->type == ACTION_EXEC ? "rm *" : "*.pem"));
}

static void lint_command(struct strlist *out, const struct rule *rule)
{
	size_t length = command_pattern_command_length(rule->pattern);

	lint_pasted(out, rule);
	if (rule->pattern[length] && rule->pattern[length - 1] == ' ')
		strlist_adopt(out, xasprintf("%s: '%s' does not match a shell's '%c'; each program "
					     "is judged alone, so write a rule for one of them",
					     rule->origin, rule->pattern, rule->pattern[length]));
}

static void lint_path(struct strlist *out, const struct policy *policy, const struct rule *rule,
		      const char *workspace)
{
	scoped_free char *place =
		rule->in_home ? policy_place(policy, rule->pattern) : xstrdup(rule->pattern);
	const char *inside = place && *place == '/' ? path_beneath(place, workspace) : NULL;

	lint_pasted(out, rule);
	if (inside && !text_equal(workspace, policy->home))
		strlist_adopt(out, xasprintf("%s: '%s' matches nothing; a path in the workspace "
					     "starts at its top, so write '/%s'",
					     rule->origin, rule->pattern, *inside ? inside : "*"));
}

static void lint_request(struct strlist *out, const struct gateway_keys *keys,
			 const struct rule *rule)
{
	const struct endpoint *at = rule->endpoint;
	int port = at->port ? at->port : 443;
	bool is_inspected = hosts_match(&keys->inspect, at->host, port);

	for (size_t i = 0; i < keys->credential_count; i++)
		is_inspected |= hosts_match(&keys->credentials[i].hosts, at->host, port);
	for (size_t i = 0; i < keys->logins.count; i++)
		is_inspected |= hosts_match(&keys->logins.items[i].hosts, at->host, port);
	if (rule->target && port == 443 && !is_inspected)
		strlist_adopt(out, xasprintf("%s: '%s' cannot be checked inside TLS, so TLS to "
					     "that host is refused; list it under network.inspect",
					     rule->origin, rule->pattern));
}

bool policy_lint(struct strlist *out, const struct policy *policy, const char *workspace)
{
	scoped_free char *misnamed = path_join(workspace, ".fumehood.yml");
	scoped(gateway_keys_free) struct gateway_keys keys = policy_gateway_keys(policy);
	bool is_fatal = false;

	if (layers_await_trust(policy))
		strlist_add(out, LAYERS_AWAIT_TRUST);
	if (access(misnamed, F_OK) == 0)
		strlist_add(out, ".fumehood.yml is not read; rename it to " REPOSITORY_PROFILE);
	for (size_t i = 0; i < keys.publish.count; i++) {
		if (!ports_have(&keys.forward, (int)strtol(keys.publish.items[i], NULL, 10)))
			continue;
		strlist_adopt(out,
			      xasprintf("port %s is under network.forward and network.publish, "
					"so a session will not start; take it out of one",
					keys.publish.items[i]));
		is_fatal = true;
	}
	for (const struct profile *layer = policy->layers; layer < policy->layers + policy->count;
	     layer++) {
		const struct section *commands = &layer->sections[ACTION_EXEC],
				     *files = &layer->sections[ACTION_WRITE],
				     *hosts = &layer->sections[ACTION_CONNECT];

		if (layer->is_default || layer->remembered)
			continue;
		for (size_t i = 0; i < commands->count; i++)
			lint_command(out, &commands->rules[i]);
		for (size_t i = 0; i < files->count; i++)
			lint_path(out, policy, &files->rules[i], workspace);
		for (size_t i = 0; i < hosts->count; i++)
			lint_request(out, &keys, &hosts->rules[i]);
		for (size_t i = 0; i < layer->entries.count; i++)
			if (layer->entries.items[i].key == KEY_FILES_HIDE)
				lint_path(out, policy, layer->entries.items[i].rule, workspace);
	}
	return is_fatal;
}
