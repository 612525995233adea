/* A policy as rows, each with the layer that it comes from. */
#include "tui/cli/explain.h"

#include "tui/cli/output.h"

/* Takes the value. */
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

/* Takes the text. */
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
