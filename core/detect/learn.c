#include "core/detect/learn.h"

#include "core/detect/learned_access.h"
#include "core/detect/learned_patterns.h"
#include "core/detect/learned_tools.h"
#include "core/detect/learned_yaml.h"
#include "core/event/describe_mcp.h"
#include "core/policy/glob.h"
#include "core/util/path.h"

#define VARIANTS_MAX 3 /* More variants of a command than this become one pattern. */
#define FILES_MAX 8    /* More files in a directory than this become one pattern. */

struct action_list {
	struct action *items;
	size_t count;
};

struct learner {
	const struct timeline *timeline;
	const struct policy *policy;

	/* A first pass collects the actions that the policy would not allow. */
	struct action_list wanted;
	struct action_list excluded; /* They were denied, or are named by an alert. */
	struct strlist left_out;     /* Descriptions of the excluded actions that were allowed. */
	struct strlist approved; /* Descriptions of the wanted actions that the approver allowed. */
	struct table made;	 /* The files and directories that the session created. */
	struct table gone;	 /* The created paths that it then renamed or deleted. */
	struct table listed, flagged_hosts, flagged_tools;
	struct learned_access access;
	struct learned_tools tools;
	struct strlist forwarded; /* network.forward, as the session had it. */
	json_t *routes;		  /* network.hosts, as the session had it. */

	/* A second pass turns the wanted actions into rules. */
	struct strlist rules[SECTIONS];
	struct table known;  /* The patterns that were tried. A safe one has a value. */
	struct table counts; /* The number of needed actions that each wide pattern covers. */
	json_t *used_routes;
};

/* Each port of localhost is a server of its own. */
static char *flag_name(const char *host, int port)
{
	return host_is_loopback(host) ? xasprintf("localhost:%d", port) : xstrdup(host);
}

static bool is_flagged(const struct learner *self, int64_t seq, const struct action *action)
{
	scoped_free char *host =
		action_is_network(action) ? flag_name(action->net.host, action->net.port) : NULL;
	scoped_buffer tool = { 0 };

	if (action->type == ACTION_MCP)
		mcp_pattern_add(&tool, &action->mcp, false);
	if (timeline_alert_on(self->timeline, seq) ||
	    (tool.length && table_has(&self->flagged_tools, tool.data)) ||
	    (host && table_has(&self->flagged_hosts, host)))
		return true;
	/* An alert on a shell or an assistant does not count: it would flag all that follows. */
	for (const struct execution *exec = timeline_execution(self->timeline, action->command);
	     exec && exec->top; exec = exec->parent)
		if (exec->role == ROLE_COMMAND && timeline_alert_on(self->timeline, exec->seq))
			return true;
	return false;
}

static void restore_context(struct action *action, const struct journal_event *event,
			    const struct timeline *timeline)
{
	const struct execution *parent = timeline_execution(timeline, action->command);

	action->by_assistant = parent && parent->role == ROLE_ASSISTANT;
	action->housekeeping |= parent && parent->housekeeping && !action->by_assistant;
	action->covered =
		action->type == ACTION_HTTP
			? event->decision.by == BY_COVER
			: parent && !action->by_assistant && (parent->top || parent->housekeeping);
}

/* Moves the action into the list, unless an equal one is already there. */
static void list_once(struct learner *self, struct action_list *list, struct action *action,
		      struct strlist *descriptions)
{
	scoped_buffer key = { 0 };

	buffer_add_byte(&key, list == &self->wanted ? '+' : '-');
	action_add_phrase(&key, action);
	if (action->type == ACTION_MCP) {
		buffer_add_byte(&key, ' ');
		mcp_add_arguments(&key, &action->mcp, SIZE_MAX);
	}
	if (table_put(&self->listed, key.data, list))
		return;
	if (descriptions)
		strlist_add(descriptions, key.data + 1);
	*array_push(list->items, list->count) = *action;
	*action = (struct action){ 0 };
}

static void add_layers(struct learner *self, const json_t *policy)
{
	json_t *layer;
	size_t index;

	json_array_foreach(json_object_get(policy, "layers"), index, layer) {
		const json_t *network = json_object_get(layer, "network");

		if (field_flag(layer, "untrusted"))
			continue;
		json_object_update(self->routes, json_object_get(network, "hosts"));
		field_list(network, "forward", &self->forwarded);
		learned_tools_add_layer(&self->tools, layer);
	}
}

/* A port that is not in network.forward was granted, or has a server in the jail. */
static void add_forwarded(struct learner *self, int port)
{
	scoped_free char *number = xasprintf("%d", port);

	if (strlist_has(&self->forwarded, number))
		strlist_add_once(&self->access.ports, number);
}

static void add_event(struct learner *self, const struct journal_event *event)
{
	scoped_action action = { 0 };
	bool is_allowed = event->decision.verdict == RECORDED_ALLOW, is_wanted;
	const struct write_action *write = &action.write;

	learned_access_add(&self->access, event);
	if (event->type == EVENT_START)
		add_layers(self, event->start.policy);
	if (!journal_event_is_action(event) || action_leak(&event->action) ||
	    (event->type == EVENT_CONNECT && event->action.net.protocol != PROTOCOL_TCP &&
	     !action_is_lookup(&event->action)))
		return;
	/* A rule would not let through what the schema refused, so that call stands in no rule's
	 * way. */
	if (event->type == EVENT_MCP && event->decision.by == BY_BUILTIN && !is_allowed)
		return;
	action = action_copy(&event->action);
	restore_context(&action, event, self->timeline);
	if (action.type == ACTION_WRITE && is_allowed) {
		if (write->op == OP_CREATE || write->op == OP_MKDIR)
			table_put(&self->made, write->path, NULL);
		if ((write->op == OP_DELETE || write->op == OP_RENAME) &&
		    table_has(&self->made, write->path))
			table_put(&self->gone, write->path, NULL);
	}
	if (policy_decide(self->policy, &action).verdict == VERDICT_ALLOW)
		return;
	is_wanted = is_allowed && !is_flagged(self, event->seq, &action);
	if (action.type == ACTION_MCP)
		learned_tools_add_call(&self->tools, event, is_wanted);
	if (is_wanted && action_is_network(&action) &&
	    text_equal(event->decision.rule, "network.forward"))
		add_forwarded(self, action.net.port);
	else if (is_wanted)
		list_once(self, &self->wanted, &action,
			  event->decision.by == BY_APPROVER ? &self->approved : NULL);
	else
		list_once(self, &self->excluded, &action, is_allowed ? &self->left_out : NULL);
}

/* A host or tool that is named by an alert is excluded even for its uses before that alert. */
static void find_flagged(struct learner *self)
{
	const struct timeline *timeline = self->timeline;

	array_foreach(const struct moment, moment, timeline->moments, timeline->moment_count) {
		const char *colon =
			moment->kind == MOMENT_CONNECT ? strrchr(moment->subject, ':') : NULL;
		scoped_free char *host =
			colon ? xstrndup(moment->subject, (size_t)(colon - moment->subject)) : NULL;
		scoped_free char *name =
			host ? flag_name(host, (int)strtol(colon + 1, NULL, 10)) : NULL;

		if (name && timeline_alert_on(timeline, moment->seq))
			table_put(&self->flagged_hosts, name, NULL);
	}
	array_foreach(const struct raised_alert, raised, timeline->alerts, timeline->alert_count)
		if (text_equal(raised->event->alert.deny_type, action_names[ACTION_MCP]))
			table_put(&self->flagged_tools, raised->event->alert.deny, NULL);
}

static void action_list_free(struct action_list *list)
{
	for (size_t i = 0; i < list->count; i++)
		action_free(&list->items[i]);
	free(list->items);
}

/* The learned rules take precedence, so a wide one must not allow what a lower layer asks about. */
static bool overrides_ask_rule(const struct learner *self, struct rule *rule)
{
	array_foreach(const struct profile, layer, self->policy->layers, self->policy->count) {
		const struct section *section = &layer->sections[rule->type];

		array_foreach(const struct rule, asking, section->rules, section->count) {
			struct action example = { .type = rule->type };

			if (asking->verdict != VERDICT_ASK)
				continue;
			if (rule->type == ACTION_EXEC)
				example.exec = (struct exec_action){ .path = asking->words.items[0],
								     .argv = asking->words };
			else
				example.write.path = asking->path.glob;
			if (policy_rule_matches(self->policy, rule, false, &example))
				return true;
		}
	}
	return false;
}

/* Adds the pattern if it allows no excluded action. Returns whether it is among the rules. */
static bool try_pattern(struct learner *self, enum action_type type, const char *pattern,
			bool is_wide)
{
	const struct action_list *excluded = &self->excluded;
	scoped_free char *key = xasprintf("%d %s", type, pattern);
	struct error ignored;
	struct rule rule;
	bool is_safe;

	if (table_has(&self->known, key))
		return table_get(&self->known, key) != NULL;
	is_safe = rule_init(&rule, type, VERDICT_ALLOW, pattern, NULL, "", &ignored) == 0;
	if (is_safe) {
		is_safe = !is_wide || !overrides_ask_rule(self, &rule);
		for (size_t i = 0; is_safe && i < excluded->count; i++)
			is_safe = !policy_rule_matches(self->policy, &rule, false,
						       &excluded->items[i]);
		rule_free(&rule);
	}
	table_put(&self->known, key, is_safe ? self : NULL);
	if (is_safe)
		strlist_add(&self->rules[rule_type_for(type)], pattern);
	return is_safe;
}

static void add_exact(struct learner *self, const struct action *action)
{
	scoped_strlist patterns = { 0 };

	rule_exact_patterns(&patterns, action, self->policy->home);
	for (size_t i = 0; i < patterns.count; i++)
		try_pattern(self, action->type, patterns.items[i], false);
}

/*
 * Git's files are many and have unpredictable names, so they are allowed by directory. Its hooks
 * and config are still listed one by one.
 */
static bool try_git(struct learner *self, const char *path)
{
	const char *in_part = text_starts(path, "../") ? strstr(path, "/.git/") : NULL;
	const char *rest = path_beneath(in_part ? in_part + 1 : path, ".git");
	scoped_free char *directory =
		rest && strchr(rest, '/')
			? learned_anchored(path, (size_t)(strchr(rest, '/') - path), "/")
			: NULL;

	return directory && try_pattern(self, ACTION_WRITE, directory, true);
}

static bool try_made_directory(struct learner *self, const char *path, bool is_dir)
{
	for (const char *end = path; *end && (*(end = strchrnul(end + 1, '/')) || is_dir);) {
		scoped_free char *directory = xstrndup(path, (size_t)(end - path));
		scoped_free char *stable =
			table_has(&self->gone, directory) ? learned_stable_path(directory) : NULL;
		scoped_free char *pattern =
			stable ? xasprintf("%s/", stable)
			       : learned_anchored(directory, strlen(directory), "/");

		if (table_has(&self->made, directory) &&
		    try_pattern(self, ACTION_WRITE, pattern, true))
			return true;
	}
	return false;
}

static bool is_common(const struct learner *self, const char *wide, uintptr_t most)
{
	return wide && (uintptr_t)table_get(&self->counts, wide) > most;
}

static void learn_path(struct learner *self, const char *path, bool is_dir)
{
	scoped_free char *wide = learned_wide_path(path);
	scoped_free char *stable = table_has(&self->gone, path) && !text_ends(path, ".lock")
					   ? learned_stable_path(path)
					   : NULL;

	if (*path == '/' ||
	    !(try_git(self, path) || try_made_directory(self, path, is_dir) ||
	      (is_common(self, wide, FILES_MAX) && try_pattern(self, ACTION_WRITE, wide, true)) ||
	      (stable && try_pattern(self, ACTION_WRITE, stable, true))))
		add_exact(self, &(struct action){ .type = ACTION_WRITE, .write.path = path });
}

static void learn_route(struct learner *self, const struct action *action)
{
	struct endpoint endpoint;
	const char *from;
	json_t *to;

	if (policy_route(self->policy, action->net.host, action->net.port, &endpoint))
		return;
	json_object_foreach(self->routes, from, to)
		if (hosts_match(&(struct strlist){ (char *[]){ (char *)from }, 1 },
				action->net.host, action->net.port))
			json_object_set(self->used_routes, from, to);
}

static void learn_action(struct learner *self, const struct action *action)
{
	scoped_free char *wide =
		action->type == ACTION_EXEC ? learned_wide_command(self->policy, action) : NULL;
	scoped_free char *stable =
		action->type == ACTION_EXEC ? learned_stable_command(action) : NULL;

	if (action->type == ACTION_WRITE) {
		learn_path(self, action->write.path, action->write.is_dir);
		if (action->write.op == OP_RENAME && action->write.to)
			learn_path(self, action->write.to, action->write.is_dir);
		return;
	}
	if (action_is_network(action))
		learn_route(self, action);
	if (!(is_common(self, wide, VARIANTS_MAX) && try_pattern(self, ACTION_EXEC, wide, true)) &&
	    !(stable && try_pattern(self, ACTION_EXEC, stable, false)))
		add_exact(self, action);
}

static void write_mounts(struct buffer *out, const struct learned_access *access)
{
	if (access->read.count || access->sockets.count || access->devices.count)
		buffer_add_text(out, "\nmounts:\n");
	learned_yaml_list(out, "read", &access->read);
	learned_yaml_list(out, "sockets", &access->sockets);
	learned_yaml_list(out, "devices", &access->devices);
}

static void write_section(struct buffer *out, struct learner *self, int type)
{
	struct strlist *rules = &self->rules[type];
	const struct strlist *granted = type == ACTION_WRITE	 ? &self->access.shown
					: type == ACTION_CONNECT ? &self->access.ports
								 : NULL;
	const char *from;
	json_t *to;

	strlist_sort(rules);
	if (rules->count || (granted && granted->count))
		buffer_printf(out, "\n%s:\n", section_names[type]);
	learned_yaml_list(out, "allow", rules);
	if (granted)
		learned_yaml_list(out, type == ACTION_WRITE ? "hide" : "forward", granted);
	if (type != ACTION_CONNECT || !rules->count || !json_object_size(self->used_routes))
		return;
	buffer_add_text(out, "  hosts:\n");
	json_object_foreach(self->used_routes, from, to) {
		buffer_add_text(out, "    ");
		learned_yaml_text(out, from);
		buffer_add_text(out, ": ");
		learned_yaml_text(out, json_is_string(to) ? json_string_value(to) : "");
		buffer_add_byte(out, '\n');
	}
}

static void write_profile(struct buffer *out, struct learner *self)
{
	const struct action_list *wanted = &self->wanted;

	array_foreach(const struct action, action, wanted->items, wanted->count) {
		scoped_free char *wide =
			action->type == ACTION_EXEC    ? learned_wide_command(self->policy, action)
			: action->type == ACTION_WRITE ? learned_wide_path(action->write.path)
						       : NULL;

		if (wide)
			table_put(&self->counts, wide,
				  (void *)((uintptr_t)table_get(&self->counts, wide) + 1));
	}
	for (size_t i = 0; i < wanted->count; i++)
		if (wanted->items[i].type != ACTION_MCP)
			learn_action(self, &wanted->items[i]);
	buffer_add_text(out, "version: 1\nextends: [strict]\n");
	for (int type = 0; type < SECTIONS; type++) {
		write_section(out, self, type);
		strlist_free(&self->rules[type]);
	}
	learned_tools_write(out, &self->tools);
	write_mounts(out, &self->access);
	learned_yaml_comment(out, "The approver allowed these, and the rules above would bypass it",
			     &self->approved);
	learned_yaml_comment(out, "Left out, since an alert touched them", &self->left_out);
}

static void learner_free(struct learner *self)
{
	action_list_free(&self->wanted);
	action_list_free(&self->excluded);
	strlist_free(&self->left_out);
	strlist_free(&self->approved);
	table_free(&self->made, NULL);
	table_free(&self->gone, NULL);
	table_free(&self->listed, NULL);
	table_free(&self->flagged_hosts, NULL);
	table_free(&self->flagged_tools, NULL);
	strlist_free(&self->forwarded);
	learned_tools_free(&self->tools);
	table_free(&self->known, NULL);
	table_free(&self->counts, NULL);
	learned_access_free(&self->access);
	json_decref(self->routes);
	json_decref(self->used_routes);
}

int learn_profile(struct buffer *out, int session_dir, const struct timeline *timeline,
		  const struct policy *policy, struct redactor *redactor, struct error *err)
{
	scoped_journal_walk walk = journal_walk(session_dir, err);
	scoped(learner_free) struct learner self = { timeline, policy, .routes = json_object(),
						     .used_routes = json_object() };

	find_flagged(&self);
	while (journal_step(&walk)) {
		scoped_event *masked = redact_event(redactor, walk.event);

		if (walk.event->seq <= timeline->seq)
			add_event(&self, masked ?: walk.event);
	}
	if (walk.result == 0)
		write_profile(out, &self);
	return walk.result;
}
