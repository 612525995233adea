/* Collects a policy's rows in the form that --json prints, and explains single verdicts. */
#include "tui/cli/explain.h"

#include "core/event/event.h"
#include "core/policy/command_pattern.h"
#include "core/util/path.h"
#include "core/workspace/host_scan.h"
#include "tui/output/output.h"

/* Frees the value. */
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
	for (const struct rule *rule = section->rules; rule < section->rules + section->count;
	     rule++)
		add_row(rows, section_names[type], verdict_names[rule->verdict],
			xstrdup(rule->pattern), rule->origin, rule->why,
			!layer->untrusted || rule->verdict != VERDICT_ALLOW);
}

static void add_list(json_t *rows, const struct profile *layer, const char *name,
		     const struct strlist *list)
{
	for (size_t i = 0; i < list->count; i++)
		add_row(rows, "network", name, xstrdup(list->items[i]), layer->name, NULL,
			!layer->untrusted);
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

	for (size_t i = 0; i < layer->route_count; i++) {
		scoped_free char *from = endpoint_text(&layer->routes[i].from),
				 *to = endpoint_text(&layer->routes[i].to);

		add_row(rows, "network", "hosts", xasprintf("%s: %s", from, to), layer->name, NULL,
			!layer->untrusted);
	}
	add_list(rows, layer, "inspect", &keys->inspect);
	add_list(rows, layer, "forward", &keys->forward);
	add_list(rows, layer, "publish", &keys->publish);
	for (const struct credential_source *source = keys->credentials;
	     source < keys->credentials + keys->credential_count; source++) {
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
	for (const struct key_entry *entry = layer->entries.items;
	     entry < layer->entries.items + layer->entries.count; entry++) {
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

static void print_rows(const char *key, const json_t *rows, bool as_json)
{
	if (!as_json)
		print_line("%s", key);
	for (size_t i = 0; i < json_array_size(rows); i++) {
		const json_t *row = json_array_get(rows, i);

		if (as_json)
			print_json(row);
		else
			print_line("  %-44s %s%s", field_text(row, "value"),
				   field_text(row, "origin"),
				   field_flag(row, "counts") ? "" : ", which does not count");
	}
}

void explain_policy(const struct policy *policy, bool as_json)
{
	scoped_json *rows = json_object();
	scoped_strlist keys = { 0 };
	const char *key;
	json_t *value;

	for (const struct profile *layer = policy->layers; layer < policy->layers + policy->count;
	     layer++) {
		for (int type = 0; type < SECTIONS; type++)
			add_rules(rows, layer, type);
		add_gateway(rows, layer);
		add_entries(rows, policy, layer);
	}
	json_object_foreach(rows, key, value) {
		strlist_add(&keys, key);
	}
	strlist_sort(&keys);
	for (size_t i = 0; i < keys.count; i++)
		print_rows(keys.items[i], json_object_get(rows, keys.items[i]), as_json);
}

static int read_command(struct action *action, const char *line, struct error *err)
{
	size_t first = strspn(line, " \t");
	const char *slash = memrchr(line + first, '/', strcspn(line + first, " \t"));

	if (command_pattern_parse(&action->exec.argv, slash ? slash + 1 : line, err) < 0)
		return -1;
	for (size_t i = 0; i < action->exec.argv.count; i++)
		for (char *at = action->exec.argv.items[i]; (at = strchr(at, '\\')) && at[1]; at++)
			memmove(at, at + 1, strlen(at));
	action->type = ACTION_EXEC;
	action->exec.path = xstrdup(action->exec.argv.items[0]);
	action->exec.role = role_is_shell_name(action->exec.path) ? ROLE_SHELL : ROLE_COMMAND;
	return 0;
}

static void read_path(struct action *action, const struct policy *policy, const char *workspace,
		      const char *given)
{
	scoped_free char *here = getcwd(NULL, 0);
	scoped_free char *joined =
		text_starts(given, "~/")
			? path_join(policy->home, given + 2)
			: path_join(*given == '/'			    ? ""
				    : here && path_beneath(here, workspace) ? here
									    : workspace,
				    given);
	scoped_free char *path = path_normalise(joined);
	const char *inside = path_beneath(path, workspace);
	struct stat status;

	action->type = ACTION_WRITE;
	action->write.op = OP_MODIFY;
	action->write.path = xstrdup(!inside ? path : *inside ? inside : ".");
	action->write.is_dir =
		text_ends(given, "/") || (lstat(path, &status) == 0 && S_ISDIR(status.st_mode));
}

static int read_host(struct action *action, const char *given, struct error *err)
{
	const char *space = strchr(given, ' '), *start = space ? space + 1 : given,
		   *scheme = strstr(start, "://");
	const char *host = scheme ? scheme + strlen("://") : start, *path = strchr(host, '/');
	scoped_free char *place = xstrndup(host, strcspn(host, "/"));
	struct endpoint endpoint;

	if (endpoint_parse(&endpoint, place, false, err) < 0)
		return -1;
	action->type = space || path ? ACTION_HTTP : ACTION_CONNECT;
	action->net.host = xstrdup(endpoint.host);
	action->net.port = endpoint.port ? endpoint.port : text_starts(start, "http://") ? 80 : 443;
	if (action->type == ACTION_HTTP) {
		action->net.method =
			space ? xstrndup(given, (size_t)(space - given)) : xstrdup("GET");
		action->net.path = xstrdup(path ? path : "/");
	}
	return 0;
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
	for (size_t i = policy->count; i--;)
		if (policy->layers[i].sections[type].has_default &&
		    policy->layers[i].sections[type].fallback == decision->verdict)
			return xasprintf("no rule matches, so %s.default (%s:%d)",
					 section_names[type], policy->layers[i].name,
					 policy->layers[i].sections[type].default_line);
	return xstrdup("no rule matches");
}

static int explain_one(const struct policy *policy, const char *workspace, const char *kind,
		       const char *subject, bool as_json, struct error *err)
{
	scoped_action action = { 0 };
	scoped_buffer phrase = { 0 };
	scoped_json *json = json_object();
	scoped_free char *reason = NULL;
	struct recorded_decision recorded;
	struct decision decision;

	if (text_equal(kind, "path"))
		read_path(&action, policy, workspace, subject);
	else if (!text_equal(kind, "command") && !text_equal(kind, "host"))
		return 0;
	else if ((*kind == 'c' ? read_command(&action, subject, err)
			       : read_host(&action, subject, err)) < 0)
		return -1;
	decision = policy_decide(policy, &action);
	if (action.type == ACTION_WRITE && is_hidden(policy, workspace, action.write.path))
		decision = (struct decision){ .why = "files.hide keeps it from the jail" };
	reason = reason_for(policy, &action, &decision);
	action_add_phrase(&phrase, &action);
	recorded = decision_as_recorded(&decision);
	schema_to_json(recorded_decision_schema(), &recorded, json);
	field_set_text(json, "verdict", verdict_names[decision.verdict]);
	field_set_text(json, "action", phrase.data);
	field_set_text(json, "reason", reason);
	if (as_json)
		print_json(json);
	else
		print_line("%-5s %s: %s", verdict_names[decision.verdict], phrase.data, reason);
	return 1;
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

int explain_verdict(const struct policy *policy, const char *workspace, const char *kind,
		    const char *subject, bool as_json, struct error *err)
{
	if (!text_equal(kind, "command") || !*start_of_command(subject))
		return explain_one(policy, workspace, kind, subject, as_json, err);
	for (const char *at = subject; *(at = start_of_command(at));
	     at += command_pattern_command_length(at)) {
		scoped_free char *command = xstrndup(at, command_pattern_command_length(at));

		if (explain_one(policy, workspace, kind, command, as_json, err) < 0)
			return -1;
	}
	return 1;
}
