#include "core/detect/learned_tools.h"

#include "core/detect/learned_yaml.h"

static void add_rule(struct learned_tools *self, enum verdict verdict, const json_t *item)
{
	const json_t *quota = json_object_get(item, "max_calls");
	json_t *arguments = json_object_get(item, "arguments");
	struct error ignored;
	struct rule rule;

	if (rule_init(&rule, ACTION_MCP, verdict, field_text(item, "match"), NULL, "", &ignored) <
	    0)
		return;
	rule.mcp->arguments = json_deep_copy(arguments);
	for (void *at = json_object_iter(rule.mcp->arguments); at;
	     at = json_object_iter_next(rule.mcp->arguments, at))
		if (!json_is_string(json_object_iter_value(at)))
			json_object_iter_set_new(rule.mcp->arguments, at, json_string(""));
	rule.mcp->has_quota = quota != NULL;
	rule.mcp->max_calls = (uint64_t)json_integer_value(quota);
	*array_push(self->rules, self->rule_count) = rule;
}

void learned_tools_add_layer(struct learned_tools *self, const json_t *layer)
{
	const json_t *section = json_object_get(layer, section_names[ACTION_MCP]);

	for (enum verdict verdict = VERDICT_DENY; verdict <= VERDICT_ALLOW; verdict++) {
		const json_t *items = json_object_get(section, verdict_names[verdict]);

		for (size_t i = 0; i < json_array_size(items); i++)
			add_rule(self, verdict, json_array_get(items, i));
	}
}

/* The learned profile keeps deny rules and quotas, so their denials stand in no rule's way. */
static bool is_kept_denial(const struct learned_tools *self, const struct journal_event *event)
{
	array_foreach(const struct rule, rule, self->rules, self->rule_count)
		if (event->decision.verdict != RECORDED_ALLOW &&
		    text_equal(rule->pattern, event->decision.rule) &&
		    event->decision.by == BY_RULE &&
		    (rule->verdict == VERDICT_DENY || rule->mcp->has_quota))
			return true;
	return false;
}

void learned_tools_add_call(struct learned_tools *self, const struct journal_event *event,
			    bool is_wanted)
{
	const char *rule = event->decision.by == BY_RULE ? event->decision.rule : "";

	if (!is_kept_denial(self, event))
		*array_push(self->calls, self->call_count) =
			(struct learned_call){ action_copy(&event->action), xstrdup(rule ?: ""),
					       is_wanted };
}

static void add_yaml(struct buffer *out, const char *match, const struct mcp_pattern *conditions)
{
	const char *name, *gap = ", arguments: {";
	json_t *glob;

	if (!json_object_size(conditions->arguments) && !conditions->has_quota) {
		learned_yaml_text(out, match);
		return;
	}
	buffer_add_text(out, "{match: ");
	learned_yaml_text(out, match);
	json_object_foreach(conditions->arguments, name, glob) {
		buffer_add_text(out, gap);
		learned_yaml_text(out, name);
		buffer_add_text(out, ": ");
		learned_yaml_text(out, json_string_value(glob));
		gap = ", ";
	}
	buffer_add_text(out, json_object_size(conditions->arguments) ? "}" : "");
	if (conditions->has_quota)
		buffer_printf(out, ", max_calls: %ju", (uintmax_t)conditions->max_calls);
	buffer_add_byte(out, '}');
}

static bool matches_call(const struct learned_tools *self, const struct mcp_pattern *pattern,
			 bool is_wanted)
{
	array_foreach(const struct learned_call, call, self->calls, self->call_count)
		if (call->is_wanted == is_wanted &&
		    mcp_pattern_matches(pattern, &call->action.mcp, is_wanted))
			return true;
	return false;
}

/*
 * Keeps the rules that deny calls of the tool, and those that ask about calls that were not needed.
 * Without a `match`, it keeps those of every tool.
 */
static void keep_restrictions(struct learned_tools *self, const struct mcp_action *call,
			      const char *match)
{
	array_foreach(const struct rule, rule, self->rules, self->rule_count) {
		struct mcp_pattern tool = *rule->mcp;
		scoped_buffer yaml = { 0 };

		tool.arguments = NULL;
		if (rule->verdict == VERDICT_ALLOW ||
		    (match && !mcp_pattern_matches(&tool, call, true)) ||
		    (rule->verdict == VERDICT_ASK && matches_call(self, rule->mcp, true)))
			continue;
		add_yaml(&yaml, match ?: rule->pattern, rule->mcp);
		strlist_add_once(&self->written[rule->verdict], yaml.data);
	}
}

/*
 * Allows the call's tool on the conditions of the rule that covered it, if any. It asks instead, if
 * that would allow an unwanted call.
 */
static void allow(struct learned_tools *self, const struct mcp_action *call, const struct rule *by)
{
	static const struct mcp_pattern unconditional;
	const struct mcp_pattern *conditions = by ? by->mcp : &unconditional;
	scoped_buffer match = { 0 }, tool = { 0 }, yaml = { 0 };
	struct error ignored;
	struct rule rule;
	bool is_mixed;

	mcp_pattern_add(&tool, call, false);
	/* A rule for each tool would multiply a quota that they share. */
	buffer_add_text(&match, by && by->verdict == VERDICT_ALLOW && conditions->has_quota
					? by->pattern
					: buffer_text(&tool));
	keep_restrictions(self, call, text_equal(match.data, tool.data) ? tool.data : NULL);
	add_yaml(&yaml, buffer_text(&match), conditions);
	if (table_put(&self->tried, yaml.data, self) ||
	    rule_init(&rule, ACTION_MCP, VERDICT_ALLOW, buffer_text(&match), NULL, "", &ignored) <
		    0)
		return;
	rule.mcp->arguments = json_incref(conditions->arguments);
	is_mixed = matches_call(self, rule.mcp, false);
	rule_free(&rule);
	strlist_add_once(&self->written[is_mixed ? VERDICT_ASK : VERDICT_ALLOW], yaml.data);
	if (is_mixed)
		strlist_add_once(&self->mixed, match.data);
}

static bool is_named_by(const struct rule *rule, const struct learned_call *call)
{
	return rule->verdict == VERDICT_ALLOW && text_equal(rule->pattern, call->rule);
}

static void learn_call(struct learned_tools *self, const struct learned_call *call)
{
	const struct mcp_action *mcp = &call->action.mcp;
	bool is_covered = false, is_named = false;

	array_foreach(const struct rule, rule, self->rules, self->rule_count)
		if ((is_named_by(rule, call) || rule->mcp->has_quota) &&
		    mcp_pattern_matches(rule->mcp, mcp, false)) {
			allow(self, mcp, rule);
			is_covered = true;
		}
	if (is_covered)
		return;
	/* The journal may have masked or shortened the argument that its rule matched. */
	array_foreach(const struct rule, rule, self->rules, self->rule_count)
		if (is_named_by(rule, call)) {
			allow(self, mcp, rule);
			is_named = true;
		}
	if (!is_named)
		allow(self, mcp, NULL);
}

void learned_tools_write(struct buffer *out, struct learned_tools *self)
{
	array_foreach(const struct learned_call, call, self->calls, self->call_count)
		if (call->is_wanted)
			learn_call(self, call);
	if (self->written[VERDICT_ALLOW].count || self->written[VERDICT_ASK].count)
		buffer_printf(out, "\n%s:\n", section_names[ACTION_MCP]);
	for (int verdict = VERDICT_ALLOW; verdict >= VERDICT_DENY; verdict--) {
		struct strlist *rules = &self->written[verdict];

		strlist_sort(rules);
		if (rules->count)
			buffer_printf(out, "  %s:\n", verdict_names[verdict]);
		for (size_t i = 0; i < rules->count; i++)
			buffer_printf(out, "    - %s\n", rules->items[i]);
	}
	learned_yaml_comment(out, "These ask, since only some of their calls were allowed",
			     &self->mixed);
}

void learned_tools_free(struct learned_tools *self)
{
	for (size_t i = 0; i < self->rule_count; i++)
		rule_free(&self->rules[i]);
	for (size_t i = 0; i < self->call_count; i++) {
		action_free(&self->calls[i].action);
		free(self->calls[i].rule);
	}
	for (size_t i = 0; i < ARRAY_SIZE(self->written); i++)
		strlist_free(&self->written[i]);
	free(self->rules);
	free(self->calls);
	table_free(&self->tried, NULL);
	strlist_free(&self->mixed);
}
