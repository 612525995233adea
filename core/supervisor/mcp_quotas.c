#include "core/supervisor/mcp_quotas.h"

#include "core/store/mcp_logs.h"

static bool counts_for(const struct rule *rule, const struct mcp_action *call)
{
	return rule->mcp->has_quota && mcp_pattern_matches(rule->mcp, call, true);
}

static int add_call(void *counts, const json_t *line, struct error *err UNUSED)
{
	scoped_strlist keys = { 0 };

	field_list(line, "rules", &keys);
	for (size_t i = 0; i < keys.count; i++)
		table_put(counts, keys.items[i],
			  (void *)((uintptr_t)table_get(counts, keys.items[i]) + 1));
	return 0;
}

int mcp_quotas_open(struct mcp_quotas *quotas, int session_dir, struct error *err)
{
	*quotas = (struct mcp_quotas){ .dir = session_dir };
	return json_log_read(session_dir, MCP_QUOTAS_LOG, NULL, add_call, &quotas->counts, err);
}

/* Adds the key of each rule that counts the call. Returns the first whose quota is spent, or NULL.
 */
static const struct rule *list_quotas(struct strlist *keys, const struct mcp_quotas *quotas,
				      const struct policy *policy, const struct mcp_action *call)
{
	array_foreach(const struct profile, layer, policy->layers, policy->count) {
		const struct section *section = &layer->sections[ACTION_MCP];

		array_foreach(const struct rule, rule, section->rules, section->count) {
			struct digest key;

			if (!counts_for(rule, call))
				continue;
			key = policy_mcp_rule_key(rule);
			if ((uintptr_t)table_get(&quotas->counts, key.hex) >= rule->mcp->max_calls)
				return rule;
			strlist_add_once(keys, key.hex);
		}
	}
	return NULL;
}

const struct rule *mcp_quotas_find_spent(const struct mcp_quotas *quotas,
					 const struct policy *policy, const struct mcp_action *call)
{
	scoped_strlist keys = { 0 };

	return list_quotas(&keys, quotas, policy, call);
}

int mcp_quotas_count(struct mcp_quotas *quotas, const struct policy *policy,
		     const struct mcp_action *call, struct error *err)
{
	scoped_strlist keys = { 0 };
	scoped_json *line = json_object();
	const struct rule *spent = list_quotas(&keys, quotas, policy, call);

	if (spent)
		return error_set(err, "this session has used up its max_calls for '%s' (%s)",
				 spent->pattern, spent->origin);
	if (!keys.count)
		return 0;
	field_set_list(line, "rules", &keys);
	if (json_log_add(quotas->dir, MCP_QUOTAS_LOG, line, err) < 0)
		return error_wrap(err, "count it for max_calls");
	return add_call(&quotas->counts, line, err);
}
