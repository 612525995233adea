#include "core/policy/keys.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "core/policy/key_checks.h"

enum key_shape { SHAPE_SCALAR, SHAPE_LIST, SHAPE_MAP, SHAPE_MAP_OF_LISTS };

static const char *const provider_fields[] = {
	"name",		"each",	   "when",   "unless",	"url",	    "keys", "key_variables",
	"key_commands", "headers", "logins", "needs",	"advice",   "id",   "model",
	"models",	"detects", "exempt", "enabled", "disabled", NULL
};
static const char *const client_fields[] = { "name",	  "files",  "project_files",
					     "expands",	  "urls",   "defaults",
					     "suffixes",  "users",  "tokens",
					     "base64",	  "logins", "variables",
					     "encrypted", "keeps",  NULL };
static const char *const keep_fields[] = { "path", "shared", "masked", NULL };
static const char *const adjust_fields[] = { "key", "value", "arguments", NULL };

/* The field names of the keys that are lists of records. */
static const char *const *const key_fields[KEY_COUNT] = {
	[KEY_KEEP] = keep_fields,
	[KEY_REGISTRY_CLIENTS] = client_fields,
	[KEY_PROVIDERS] = provider_fields,
	[KEY_ADJUST] = adjust_fields,
};

#define KEY_ROW(key, section, name, shape, check) [key] = { section, name, shape },

static const struct {
	const char *section, *name;
	enum key_shape shape;
} key_table[KEY_COUNT] = { PROFILE_KEYS(KEY_ROW) };

void keys_list(struct strlist *out, const char *section)
{
	for (int key = 0; key < KEY_COUNT; key++) {
		const char *name = section ? key_table[key].name : key_table[key].section;

		if (name && (!section || text_equal(section, key_table[key].section)))
			strlist_add_once(out, name);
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

struct key_reader {
	struct key_entries *entries;
	const char *layer;
	enum key key;
	const char *name;
};

static int read_entry(const struct key_reader *reader, const struct node *node, struct error *err)
{
	struct key_entry *entry;

	if (node_expect(node, NODE_SCALAR, err) < 0)
		return -1;
	entry = array_push(reader->entries->items, reader->entries->count);
	*entry =
		(struct key_entry){ reader->key, xstrdup_or_null(reader->name), xstrdup(node->text),
				    .origin = xasprintf("%s:%d", reader->layer, node->line) };
	if (key_check(entry, err) < 0)
		return error_wrap(err, "%s:%d", node->file, node->line);
	return 0;
}

/* Reads a field that has at most one value, and is false without one. */
static int read_flag(bool *flag, const struct strlist *field, struct error *err)
{
	struct key_entry entry = { .text = field->count ? field->items[0] : "false" };
	int result = check_switch(&entry, err);

	*flag = entry.number;
	return result;
}

/* In a record's field, a scalar is read as a list of one item. */
static int read_record(const struct key_reader *reader, const struct node *map, struct error *err)
{
	const char *const *names = key_fields[reader->key];
	struct key_entry *entry;
	size_t count = 0;

	if (node_expect_keys(map, names, err) < 0)
		return -1;
	if (!node_get(map, names[0]))
		return node_error(map, err, "an entry of %s.%s needs a '%s'",
				  key_section(reader->key), key_name(reader->key), names[0]);
	if (read_entry(reader, node_get(map, names[0]), err) < 0)
		return -1;
	while (names[count])
		count++;
	entry = &reader->entries->items[reader->entries->count - 1];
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
	if (reader->key == KEY_KEEP && (read_flag(&entry->is_shared, &entry->fields[1], err) < 0 ||
					read_flag(&entry->is_masked, &entry->fields[2], err) < 0))
		return error_wrap(err, "%s:%d", map->file, map->line);
	if (reader->key == KEY_ADJUST && entry->fields[ADJUST_VALUE].count != 1)
		return node_error(map, err, "an adjustment needs one 'value'");
	return 0;
}

static int read_value(struct key_reader reader, enum key_shape shape, const struct node *node,
		      struct error *err)
{
	if (shape == SHAPE_SCALAR && key_fields[reader.key] &&
	    (reader.key != KEY_KEEP || node->kind == NODE_MAP))
		return read_record(&reader, node, err);
	if (shape == SHAPE_SCALAR)
		return read_entry(&reader, node, err);
	if (node_expect(node, shape == SHAPE_LIST ? NODE_LIST : NODE_MAP, err) < 0)
		return -1;
	for (size_t i = 0; i < node->count; i++) {
		reader.name = shape == SHAPE_LIST ? reader.name : node->items[i].key;
		if (read_value(reader, shape == SHAPE_MAP_OF_LISTS ? SHAPE_LIST : SHAPE_SCALAR,
			       &node->items[i], err) < 0)
			return -1;
	}
	return 0;
}

int entries_read(struct key_entries *entries, const struct node *root, const char *layer,
		 struct error *err)
{
	for (enum key key = 0; key < KEY_COUNT; key++) {
		const struct node *node = node_get(root, key_table[key].section);

		if (key_table[key].name)
			node = node_get(node, key_table[key].name);
		if (node && read_value((struct key_reader){ entries, layer, key, NULL },
				       key_table[key].shape, node, err) < 0)
			return -1;
	}
	return 0;
}

void entries_to_json(const struct key_entries *entries, json_t *profile)
{
	array_foreach(const struct key_entry, entry, entries->items, entries->count) {
		const char *name = key_name(entry->key) ?: key_section(entry->key);
		json_t *section =
			key_name(entry->key)
				? field_child(profile, key_section(entry->key), json_object)
				: profile;
		enum key_shape shape = key_table[entry->key].shape;

		/* Variables are listed without their values, which may be keys: journals get
		 * shared. */
		if (shape == SHAPE_SCALAR)
			field_set_text(section, name, entry->text);
		else if (shape == SHAPE_LIST || entry->key == KEY_ENV_SET ||
			 entry->key == KEY_SOLO_ENV)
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
	array_foreach(struct key_entry, entry, entries->items, entries->count) {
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
