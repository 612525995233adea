#include "core/policy/profile.h"

#define KEYS(...) ((const char *const[]){ __VA_ARGS__, NULL })

static int read_rule(struct profile *profile, enum action_type type, enum verdict verdict,
		     const struct node *node, struct error *err)
{
	struct section *section = &profile->sections[type];
	scoped_free char *origin = xasprintf("%s:%d", profile->name, node->line);
	const char *const *const plain_keys = KEYS("match", "why");
	const char *const *const mcp_keys = KEYS("match", "arguments", "max_calls", "why");
	const struct node *match = node, *why = NULL;
	struct rule *rule;

	if (node->kind == NODE_MAP) {
		if (node_expect_keys(node, type == ACTION_MCP ? mcp_keys : plain_keys, err) < 0)
			return -1;
		match = node_get(node, "match");
		why = node_get(node, "why");
		if (!match)
			return node_error(node, err, "a rule needs 'match'");
	}
	if (node_expect(match, NODE_SCALAR, err) < 0 ||
	    (why && node_expect(why, NODE_SCALAR, err) < 0))
		return -1;
	rule = array_push(section->rules, section->count);
	if (rule_init(rule, type, verdict, match->text, why ? why->text : NULL, origin, err) < 0)
		return error_wrap(err, "%s:%d", match->file, match->line);
	return rule->mcp && match != node ? mcp_pattern_read(rule->mcp, node, verdict, err) : 0;
}

static int read_section(struct profile *profile, enum action_type type, const struct node *map,
			struct error *err)
{
	const struct node *fallback = node_get(map, "default");
	int choice = fallback ? node_choice(fallback, verdict_names, err) : VERDICT_DENY;

	if (choice < 0)
		return -1;
	profile->sections[type].has_default = fallback != NULL;
	profile->sections[type].default_line = fallback ? fallback->line : 0;
	profile->sections[type].fallback = (enum verdict)choice;
	for (enum verdict verdict = 0; verdict_names[verdict]; verdict++) {
		const struct node *list = node_get(map, verdict_names[verdict]);

		if (list && node_expect(list, NODE_LIST, err) < 0)
			return -1;
		for (size_t i = 0; list && i < list->count; i++)
			if (read_rule(profile, type, verdict, &list->items[i], err) < 0)
				return -1;
	}
	return 0;
}

/* Rejects unknown keys. `section` is NULL for the top level. */
static int check_keys(const struct node *map, const char *section, struct error *err)
{
	static const char *const top_keys[] = { "version",     "description",  "extends",
						"credentials", "logins",       "packages",
						"setup",       "setup_inputs", "dependencies",
						NULL };
	const char *const *own = !section ? top_keys

				 : text_index(section_names, section) >= 0
					 ? KEYS("default", "allow", "ask", "deny")
					 : KEYS(NULL);
	scoped_strlist known = { 0 };

	while (*own)
		strlist_add(&known, *own++);
	for (int type = 0; !section && type < SECTIONS; type++)
		strlist_add(&known, section_names[type]);
	keys_list(&known, section);
	if (node_expect_keys(map, (const char *const *)known.items, err) < 0)
		return -1;
	for (size_t i = 0; !section && i < map->count; i++)
		if (text_index(top_keys, map->items[i].key) < 0 &&
		    check_keys(&map->items[i], map->items[i].key, err) < 0)
			return -1;
	return 0;
}

int profile_read(struct profile *profile, const struct node *root, struct error *err)
{
	if (node_expect_version(root, err) < 0 || check_keys(root, NULL, err) < 0)
		return -1;
	for (int type = 0; type < SECTIONS; type++) {
		const struct node *map = node_get(root, section_names[type]);

		if (map && read_section(profile, (enum action_type)type, map, err) < 0)
			return -1;
	}
	if (gateway_keys_read(&profile->gateway, root, err) < 0 ||
	    entries_read(&profile->entries, root, profile->name, err) < 0)
		return -1;
	for (size_t i = 0; i < profile->entries.count; i++)
		profile->entries.items[i].is_default = profile->is_default;
	return 0;
}

int profile_parse(struct profile *profile, const char *file, const struct buffer *source,
		  struct error *err)
{
	scoped_yaml_file root = { 0 };

	profile->file = xstrdup(file);
	buffer_add(&profile->source, buffer_text(source), source->length);
	return yaml_file_parse(&root, file, buffer_text(source), source->length, err) < 0
		       ? -1
		       : profile_read(profile, &root, err);
}

static void section_to_json(const struct section *section, json_t *json, const char *name)
{
	if (section->has_default)
		field_set_text(field_child(json, name, json_object), "default",
			       verdict_names[section->fallback]);
	for (size_t i = 0; i < section->count; i++) {
		const struct rule *rule = &section->rules[i];
		json_t *item = json_object();

		field_set_text(item, "match", rule->pattern);
		field_set_text(item, "why", rule->why);
		if (rule->mcp)
			mcp_pattern_to_json(rule->mcp, item);
		json_array_append_new(field_child(field_child(json, name, json_object),
						  verdict_names[rule->verdict], json_array),
				      item);
	}
}

bool profile_sets(const struct profile *profile, enum key key)
{
	for (size_t i = 0; i < profile->entries.count; i++)
		if (profile->entries.items[i].key == key)
			return true;
	return false;
}

json_t *profile_to_json(const struct profile *profile)
{
	json_t *json = json_object();

	field_set_text(json, "name", profile->name);
	if (profile->untrusted)
		field_set_flag(json, "untrusted", true);
	for (int type = 0; type < SECTIONS; type++)
		section_to_json(&profile->sections[type], json, section_names[type]);
	gateway_keys_to_json(&profile->gateway, json);
	entries_to_json(&profile->entries, json);
	return json;
}

void profile_free(struct profile *profile)
{
	for (int type = 0; type < SECTIONS; type++) {
		for (size_t i = 0; i < profile->sections[type].count; i++)
			rule_free(&profile->sections[type].rules[i]);
		free(profile->sections[type].rules);
	}
	free(profile->name);
	free(profile->file);
	buffer_free(&profile->source);
	gateway_keys_free(&profile->gateway);
	entries_free(&profile->entries);
	*profile = (struct profile){ 0 };
}
