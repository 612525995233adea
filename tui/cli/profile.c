/* The profile command, which lists profiles, prints a policy and explains single verdicts. */
#include "core/event/event.h"
#include "core/policy/layers.h"
#include "core/policy/policy.h"
#include "core/policy/remembered.h"
#include "core/policy/rule.h"
#include "core/secrets/redact.h"
#include "core/setup/assistant_setup.h"
#include "core/setup/write_mounts.h"
#include "core/util/path.h"
#include "core/workspace/host_scan.h"
#include "tui/cli/command.h"
#include "tui/cli/profile_action.h"
#include "tui/output/output.h"

/* Collects a row in the form that --json prints. Frees the value. */
static void add_row(json_t *rows, const char *section, const char *name, char *value,
		    const char *origin, const char *why, bool counts)
{
	scoped_free char *key = name ? xasprintf("%s.%s", section, name) : xstrdup(section);
	json_t *row = json_object();

	field_set_text(row, "key", key);
	field_set_text(row, "value", value);
	field_set_text(row, "origin", origin);
	field_set_text(row, "why", why);
	field_set_flag(row, "counts", counts);
	json_array_append_new(field_child(rows, key, json_array), row);
	free(value);
}

static void add_rules(json_t *rows, const struct profile *layer, int type)
{
	const struct section *section = &layer->sections[type];
	scoped_free char *origin = xasprintf("%s:%d", layer->name, section->default_line);

	if (section->has_default)
		add_row(rows, section_names[type], "default",
			xstrdup(verdict_names[section->fallback]), origin, NULL,
			!layer->untrusted || section->fallback != VERDICT_ALLOW);
	array_foreach(const struct rule, rule, section->rules, section->count) {
		struct buffer text = { 0 };

		buffer_add_text(&text, rule->pattern);
		if (rule->mcp)
			mcp_pattern_add_conditions(&text, rule->mcp);
		add_row(rows, section_names[type], verdict_names[rule->verdict], buffer_take(&text),
			rule->origin, rule->why,
			!layer->untrusted || rule->verdict != VERDICT_ALLOW);
	}
}

/* Empties the buffer. */
static void add_secret(json_t *rows, const struct profile *layer, const char *section,
		       struct buffer *text, const struct strlist *hosts)
{
	for (size_t i = 0; i < hosts->count; i++)
		buffer_printf(text, "%s %s", i ? "," : " for", hosts->items[i]);
	add_row(rows, section, NULL, buffer_take(text), layer->name, NULL, !layer->untrusted);
}

static void add_gateway(json_t *rows, const struct profile *layer)
{
	const struct gateway_keys *keys = &layer->gateway;

	array_foreach(const struct credential_source, source, keys->credentials,
		      keys->credential_count) {
		struct buffer text = { 0 };

		buffer_add_text(&text, source->name);
		if (source->file || source->command)
			buffer_printf(&text, ", from %s '%s',",
				      source->file ? "the host's file" : "running on the host",
				      source->file ? source->file : source->command);
		add_secret(rows, layer, "credentials", &text, &source->hosts);
	}
	for (size_t i = 0; i < keys->logins.count; i++) {
		const struct login_source *source = &keys->logins.items[i];
		struct buffer text = { 0 };

		buffer_add_text(&text, source->name);
		if (source->file)
			buffer_printf(&text, " in %s", source->file);
		add_secret(rows, layer, "logins", &text, &source->hosts);
	}
}

static void add_entries(json_t *rows, const struct policy *policy, const struct profile *layer)
{
	array_foreach(const struct key_entry, entry, layer->entries.items, layer->entries.count) {
		bool counts = false;

		policy_foreach(counting, policy, entry->key)
			counts = counting == entry || (counts && !key_is_scalar(entry->key));
		add_row(rows, key_section(entry->key), key_name(entry->key),
			xasprintf("%s%s%s%s%s", entry->name ? entry->name : "",
				  entry->name ? ": " : "", entry->text,
				  entry->is_shared ? " (shared)" : "",
				  entry->is_masked ? " (masked)" : ""),
			entry->origin, NULL, counts);
	}
}

/* Prints each rule and setting with its origin, sorted by key and then by layer. */
static void explain_policy(const struct policy *policy, const struct invocation *call)
{
	scoped_json *rows = json_object();
	scoped_strlist keys = { 0 };
	const char *key;
	json_t *value;

	array_foreach(const struct profile, layer, policy->layers, policy->count) {
		for (int type = 0; type < SECTIONS; type++)
			add_rules(rows, layer, type);
		add_gateway(rows, layer);
		add_entries(rows, policy, layer);
	}
	json_object_foreach(rows, key, value) {
		strlist_add(&keys, key);
	}
	strlist_sort(&keys);
	for (size_t i = 0; i < keys.count; i++) {
		size_t index;

		if (!cli_flag(call, "json"))
			print_line("%s", keys.items[i]);
		json_array_foreach(json_object_get(rows, keys.items[i]), index, value) {
			cli_print(call, value, "  %-44s %s%s", field_text(value, "value"),
				  field_text(value, "origin"),
				  field_flag(value, "counts") ? "" : ", which does not count");
		}
	}
}

static bool is_hidden(const struct policy *policy, const char *workspace, const char *path)
{
	scoped_snapshot_rules rules = { 0 };
	scoped_host_scan host_scan = { 0 };
	struct error unused;

	snapshot_rules_from_policy(&rules, policy);
	host_scan_take(&host_scan, workspace, &rules, true, &unused);
	for (size_t i = 0; i < host_scan.hidden.count; i++)
		if (path_beneath(path, host_scan.hidden.items[i]))
			return true;
	return false;
}

static char *reason_for(const struct policy *policy, const struct action *action,
			const struct decision *decision)
{
	int type = (int)rule_type_for(action->type);

	if (decision->by == BY_RULE)
		return xasprintf("the rule '%s' (%s)%s%s", decision->rule, decision->origin,
				 decision->why ? ": " : "", decision->why ? decision->why : "");
	if (decision->by == BY_COVER)
		return xstrdup("its host is allowed, and no rule names the request");
	if (decision->why)
		return xstrdup(decision->why);
	if (action->type == ACTION_EXEC && action->exec.role == ROLE_SHELL)
		return xstrdup(
			"a shell or wrapper passes unless a rule names it; what it runs is judged");
	if (action->type == ACTION_WRITE && *action->write.path == '/')
		return xstrdup("outside the workspace, only a rule can stop a write; the host's "
			       "file never changes");
	if (action->type == ACTION_MCP && decision->verdict == VERDICT_ALLOW &&
	    (action->mcp.operation == MCP_READ || action->mcp.operation == MCP_INPUT))
		return xstrdup("no rule matches, and mcp.default is not deny");
	for (size_t i = policy->count; i--;)
		if (policy->layers[i].sections[type].has_default &&
		    policy->layers[i].sections[type].fallback == decision->verdict)
			return xasprintf("no rule matches, so %s.default (%s:%d)",
					 section_names[type], policy->layers[i].name,
					 policy->layers[i].sections[type].default_line);
	return xstrdup("no rule matches");
}

/* Names the quotas that the call counts for. One of 0 denies it in any session. */
static void apply_quotas(const struct policy *policy, const struct mcp_action *call,
			 struct decision *decision, struct buffer *note)
{
	array_foreach(const struct profile, layer, policy->layers, policy->count) {
		const struct section *section = &layer->sections[ACTION_MCP];

		array_foreach(const struct rule, rule, section->rules, section->count) {
			if (!rule->mcp->has_quota || !mcp_pattern_matches(rule->mcp, call, true))
				continue;
			if (!rule->mcp->max_calls) {
				*decision = (struct decision){ VERDICT_DENY, BY_RULE, rule->pattern,
							       rule->origin,
							       .why = "its max_calls is 0" };
				buffer_truncate(note, 0);
				return;
			}
			buffer_printf(note, "; it counts for the max_calls of %ju in '%s' (%s)",
				      (uintmax_t)rule->mcp->max_calls, rule->pattern, rule->origin);
		}
	}
}

static int explain_one(const struct policy *policy, const char *kind, const char *subject,
		       const struct invocation *call, struct error *err)
{
	scoped_action action = { 0 };
	scoped_buffer phrase = { 0 }, quotas = { 0 };
	scoped_json *json = json_object();
	scoped_free char *cause = NULL, *reason = NULL;
	struct recorded_decision recorded;
	struct decision decision;
	int result = profile_action_read(&action, policy, call->workspace, kind, subject, err);

	if (result <= 0)
		return result;
	decision = policy_decide(policy, &action);
	if (action.type == ACTION_WRITE && is_hidden(policy, call->workspace, action.write.path))
		decision = (struct decision){ .why = "files.hide keeps it from the jail" };
	if (action.type == ACTION_MCP && decision.verdict != VERDICT_DENY)
		apply_quotas(policy, &action.mcp, &decision, &quotas);
	cause = reason_for(policy, &action, &decision);
	reason = xasprintf("%s%s", cause, buffer_text(&quotas));
	action_add_phrase(&phrase, &action);
	recorded = decision_as_recorded(&decision);
	schema_to_json(recorded_decision_schema(), &recorded, json);
	field_set_text(json, "verdict", verdict_names[decision.verdict]);
	field_set_text(json, "action", phrase.data);
	field_set_text(json, "reason", reason);
	cli_print(call, json, "%-5s %s: %s", verdict_names[decision.verdict], phrase.data, reason);
	return 0;
}

/* Skips blanks, shell operators and variable assignments. */
static const char *start_of_command(const char *at)
{
	for (;; at += strcspn(at, " \t")) {
		at += strspn(at, " \t|&;");
		if (at[strcspn(at, "= \t/")] != '=')
			return at;
	}
}

/* `kind` is command, path, host, mcp or ssh. Any other is skipped. It fails for a bad subject. */
static int explain_verdict(const struct policy *policy, const char *kind, const char *subject,
			   const struct invocation *call, struct error *err)
{
	if (!text_equal(kind, "command") || !*start_of_command(subject))
		return explain_one(policy, kind, subject, call, err);
	for (const char *at = subject; *(at = start_of_command(at));
	     at += command_pattern_command_length(at)) {
		scoped_free char *command = xstrndup(at, command_pattern_command_length(at));

		if (explain_one(policy, kind, command, call, err) < 0)
			return -1;
	}
	return 0;
}

static int list(struct invocation *call, struct error *err)
{
	scoped_json *profiles = layers_list(err);

	for (size_t i = 0; i < json_array_size(profiles); i++) {
		json_t *profile = json_array_get(profiles, i);
		scoped_free char *path = field_bytes(profile, "path");
		scoped_yaml_file root = { 0 };
		struct error why;
		bool is_readable = yaml_file_load(&root, path, &why) == 0;
		const struct node *description = node_get(&root, "description");

		field_set_text(profile, "description",
			       !is_readable  ? why.message
			       : description ? description->text
					     : NULL);
		cli_print(call, profile, "%-10s %-10s %s", field_text(profile, "name"),
			  field_text(profile, "kind"),
			  *field_text(profile, "description") ? field_text(profile, "description")
							      : path);
	}
	return profiles ? 0 : -1;
}

/* The assistant's settings may have a secret in a key's command, or in a variable's value. */
static void hide_values(struct profile *layer)
{
	for (size_t i = 0; i < layer->gateway.credential_count; i++)
		if (layer->gateway.credentials[i].command)
			schema_set_text(&layer->gateway.credentials[i].command, REDACTED);
	array_foreach(struct key_entry, entry, layer->entries.items, layer->entries.count) {
		if (entry->key != KEY_ENV_SET)
			continue;
		free(entry->text);
		entry->text = xstrdup(REDACTED);
	}
}

/* Returns false, and prints why, if the assistant's settings would make `run` fail. */
static bool add_assistant_layer(struct policy *policy, const char *workspace, const char *command)
{
	size_t count = policy->count;
	scoped_strlist argv = { 0 };
	scoped_layout layout = { 0 };
	struct error why;

	if (!policy_last(policy, KEY_CONFIG) && !policy_last(policy, KEY_PROVIDERS))
		return true;
	strlist_add(&argv, command);
	if (layout_plan(&layout, policy, workspace, command, &why) < 0 ||
	    assistant_setup(&layout, policy, NULL, &argv, &why) < 0) {
		say("%s", why.message);
		return false;
	}
	if (policy->count > count)
		hide_values(&policy->layers[count]);
	return true;
}

/*
 * Loads the policy that `run` would use here, with the operands as top layers. Returns 1 if it
 * loads but no session could start with it.
 */
static int load(struct policy *policy, const struct invocation *call, struct error *err)
{
	const char *assistant = cli_value(call, "assistant") ?: "sh";
	scoped_strlist profiles = { 0 }, warnings = { 0 };
	bool is_fatal;

	cli_values(call, "profile", &profiles);
	strlist_extend(&profiles, &call->operands);
	if (layers_load(policy, call->workspace, assistant, &profiles, err) < 0)
		return -1;
	is_fatal = !add_assistant_layer(policy, call->workspace, assistant);
	is_fatal |= policy_lint(&warnings, policy, call->workspace);
	say_each("", &warnings);
	return remembered_load(policy, &(struct session){ .workspace = call->workspace }, err) < 0
		       ? -1
		       : is_fatal;
}

static int check(const struct policy *policy, struct invocation *call, bool has_questions,
		 struct error *err)
{
	size_t layers = 0;

	if (write_mounts_check(policy, call->workspace, err) < 0)
		return -1;
	for (size_t i = 0; i < call->names.count && !call->is_usage_error; i++)
		call->is_usage_error = explain_verdict(policy, call->names.items[i],
						       call->values.items[i], call, err) < 0;
	array_foreach(const struct profile, layer, policy->layers, policy->count)
		layers += !layer->is_default && !layer->remembered &&
			  !text_equal(layer->name, ASSISTANT_LAYER);
	if (!has_questions && !cli_flag(call, "json"))
		print_line("ok: default, and %zu profile%s above it", layers, plural(layers));
	return call->is_usage_error ? -1 : 0;
}

/* The file is read once, so the rules that are shown are the ones that are trusted. */
static int trust(struct invocation *call, struct error *err)
{
	scoped_policy policy = { 0 };
	size_t first = 0, count = 0;

	if (cli_flag(call, "revoke"))
		return layers_trust(call->workspace, NULL, err);
	if (layers_load(&policy, call->workspace, "sh", &(struct strlist){ 0 }, err) < 0)
		return -1;
	if (!*policy.repository.hex)
		return error_set(err, "%s has no " REPOSITORY_PROFILE, call->workspace);
	if (layers_trust(call->workspace, &policy.repository, err) < 0)
		return -1;
	for (size_t i = 0; i < policy.count; i++) {
		if (!policy.layers[i].untrusted && i + 1 < policy.count)
			continue;
		first = count++ ? first : i;
		policy.layers[i].untrusted = false;
	}
	explain_policy(&(struct policy){ policy.home, policy.layers + first, .count = count },
		       call);
	say(REPOSITORY_PROFILE
	    " is trusted until it changes; to undo that: fumehood profile trust --revoke");
	return 0;
}

static int profile(struct invocation *call, struct error *err)
{
	bool lists = text_equal(call->verb, "list"), checks = text_equal(call->verb, "check"),
	     trusts = text_equal(call->verb, "trust");
	bool has_questions = cli_flag(call, "command") || cli_flag(call, "path") ||
			     cli_flag(call, "host") || cli_flag(call, "mcp") ||
			     cli_flag(call, "ssh");
	scoped_policy policy = { 0 };
	int loaded;

	if (has_questions && !checks)
		return cli_usage_error(
			call, err,
			"--command, --path, --host, --mcp and --ssh need 'profile check'");
	if (cli_flag(call, "revoke") && !trusts)
		return cli_usage_error(call, err, "--revoke needs 'profile trust'");
	if (call->operands.count && (lists || trusts))
		return cli_usage_error(call, err, "'%s' is not expected here",
				       call->operands.items[0]);
	if (lists)
		return list(call, err);
	if (cli_find_workspace(call, err) < 0)
		return -1;
	if (trusts)
		return trust(call, err);
	if ((loaded = load(&policy, call, err)) < 0)
		return -1;
	if (checks)
		return loaded ? error_set(err, "no session can start with these profiles")
			      : check(&policy, call, has_questions, err);
	explain_policy(&policy, call);
	return 0;
}

const struct subcommand command_profile = {
	.name = "profile",
	.usage = "list | show [PROFILE...] | check [PROFILE...] | trust",
	.summary = "List profiles, show or check the policy here, or trust the repository's",
	.details =
		"show and check take the layers that 'run' would have, with each PROFILE on top.",
	.options = OPTIONS(
		{ "profile", 'p', "PROFILE", "the same as an operand; repeatable" },
		{ "assistant", 0, "CMD", "with the profile that this command would get" },
		{ "command", 0, "LINE", "check: explain the verdict on running this" },
		{ "path", 0, "PATH", "check: on writing this" },
		{ "host", 0, "HOST", "check: on HOST[:PORT], or 'METHOD HOST/PATH'" },
		{ "mcp", 0, "CALL", "check: on 'SERVER/TOOL', with any JSON arguments after it" },
		{ "ssh", 0, "USE", "check: on 'login ACCOUNT@HOST', or 'sign git'" },
		{ "revoke", 0, NULL, "trust: stop trusting the file" }, OPTION_JSON),
	.verbs = "list|show|check|trust",
	.operands_max = SIZE_MAX,
	.flags = NO_SESSION,
	.run = profile,
};
