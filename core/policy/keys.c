#include "core/policy/keys.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "core/policy/key_table.h"

void keys_list(struct strlist *out, const char *section)
{
	for (int key = 0; key < KEY_COUNT; key++) {
		const char *name = section ? key_table[key].name : key_table[key].section;

		if ((!section || text_equal(section, key_table[key].section)) &&
		    !strlist_has(out, name))
			strlist_add(out, name);
	}
}

const char *key_section(enum key key)
{
	return key_table[key].section;
}

const char *key_name(enum key key)
{
	return key_table[key].name;
}

bool key_is_scalar(enum key key)
{
	return key_table[key].shape == SHAPE_SCALAR;
}

/* Variables are shown without their values: people put keys there, and journals get passed on. */
static bool key_is_private(enum key key)
{
	return key == KEY_ENV_SET || key == KEY_SOLO_ENV;
}

struct reading {
	struct key_entries *entries;
	const char *layer;
	enum key key;
	const char *name;
};

static int read_entry(const struct reading *reading, const struct node *node, struct error *err)
{
	struct key_entry *entry;

	if (node_expect(node, NODE_SCALAR, err) < 0)
		return -1;
	entry = array_push(reading->entries->items, reading->entries->count);
	*entry = (struct key_entry){ reading->key, xstrdup_or_null(reading->name),
				     xstrdup(node->text),
				     .origin = xasprintf("%s:%d", reading->layer, node->line) };
	if (key_table[entry->key].check && key_table[entry->key].check(entry, err) < 0)
		return error_wrap(err, "%s:%d", node->file, node->line);
	return 0;
}

static int read_flag(bool *flag, const struct node *map, const char *key, struct error *err)
{
	const struct node *node = node_get(map, key);
	struct key_entry entry = { .text = node && node->text ? node->text : "false" };

	if (key_check_switch(&entry, err) < 0)
		return error_wrap(err, "%s:%d", map->file, map->line);
	*flag = entry.number;
	return 0;
}

static int read_kept(const struct reading *reading, const struct node *map, struct error *err)
{
	struct key_entry *entry;

	if (node_expect_keys(map, (const char *const[]){ "path", "shared", "masked", NULL }, err) <
	    0)
		return -1;
	if (!node_get(map, "path"))
		return node_error(map, err, "what is kept needs a 'path'");
	if (read_entry(reading, node_get(map, "path"), err) < 0)
		return -1;
	entry = &reading->entries->items[reading->entries->count - 1];
	return read_flag(&entry->is_shared, map, "shared", err) < 0
		       ? -1
		       : read_flag(&entry->is_masked, map, "masked", err);
}

/* A scalar stands for a list of one. */
static int read_record(const struct reading *reading, const struct node *map, struct error *err)
{
	const char *const *names = key_fields[reading->key];
	struct key_entry *entry;
	size_t count = 0;

	if (node_expect_keys(map, names, err) < 0)
		return -1;
	if (!node_get(map, names[0]))
		return node_error(map, err, "'%s' is missing", names[0]);
	if (read_entry(reading, node_get(map, names[0]), err) < 0)
		return -1;
	while (names[count])
		count++;
	entry = &reading->entries->items[reading->entries->count - 1];
	entry->fields = xcalloc(count, sizeof(*entry->fields));
	for (size_t i = 0; i < count; i++) {
		const struct node *field = node_get(map, names[i]);

		if (field && field->kind == NODE_SCALAR)
			strlist_add(&entry->fields[i], field->text);
		else if (field && node_expect_scalars(field, err) < 0)
			return -1;
		for (size_t j = 0; field && j < field->count; j++)
			strlist_add(&entry->fields[i], field->items[j].text);
	}
	if (reading->key == KEY_ADJUST && entry->fields[ADJUST_VALUE].count != 1)
		return node_error(map, err, "an adjustment needs one 'value'");
	return 0;
}

static int read_value(struct reading reading, enum shape shape, const struct node *node,
		      struct error *err)
{
	if (shape == SHAPE_SCALAR && key_fields[reading.key])
		return read_record(&reading, node, err);
	if (shape == SHAPE_SCALAR && reading.key == KEY_KEEP && node->kind == NODE_MAP)
		return read_kept(&reading, node, err);
	if (shape == SHAPE_SCALAR)
		return read_entry(&reading, node, err);
	if (node_expect(node, shape == SHAPE_LIST ? NODE_LIST : NODE_MAP, err) < 0)
		return -1;
	for (size_t i = 0; i < node->count; i++) {
		reading.name = shape == SHAPE_LIST ? reading.name : node->items[i].key;
		if (read_value(reading, shape == SHAPE_MAP_OF_LISTS ? SHAPE_LIST : SHAPE_SCALAR,
			       &node->items[i], err) < 0)
			return -1;
	}
	return 0;
}

int entries_read(struct key_entries *entries, const struct node *root, const char *layer,
		 struct error *err)
{
	for (enum key key = 0; key < KEY_COUNT; key++) {
		const struct node *node =
			node_get(node_get(root, key_table[key].section), key_table[key].name);

		if (node && read_value((struct reading){ entries, layer, key, NULL },
				       key_table[key].shape, node, err) < 0)
			return -1;
	}
	return 0;
}

void entries_to_json(const struct key_entries *entries, json_t *profile)
{
	for (const struct key_entry *entry = entries->items;
	     entry < entries->items + entries->count; entry++) {
		json_t *section = field_child(profile, key_table[entry->key].section, json_object);
		const char *name = key_table[entry->key].name;
		enum shape shape = key_table[entry->key].shape;

		if (shape == SHAPE_SCALAR)
			field_set_text(section, name, entry->text);
		else if (shape == SHAPE_LIST || key_is_private(entry->key))
			json_array_append_new(field_child(section, name, json_array),
					      json_string(entry->name ? entry->name : entry->text));
		else if (shape == SHAPE_MAP)
			field_set_text(field_child(section, name, json_object), entry->name,
				       entry->text);
		else
			json_array_append_new(field_child(field_child(section, name, json_object),
							  entry->name, json_array),
					      json_string(entry->text));
	}
}

void entries_free(struct key_entries *entries)
{
	for (struct key_entry *entry = entries->items; entry < entries->items + entries->count;
	     entry++) {
		if (entry->rule)
			rule_free(entry->rule);
		free(entry->rule);
		for (size_t i = 0; entry->fields && key_fields[entry->key][i]; i++)
			strlist_free(&entry->fields[i]);
		free(entry->fields);
		pcre2_code_free(entry->pattern);
		free(entry->name);
		free(entry->text);
		free(entry->origin);
	}
	free(entries->items);
	*entries = (struct key_entries){ 0 };
}
