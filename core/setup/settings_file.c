#include "core/setup/settings_file.h"

#include <fnmatch.h>

#include "core/setup/settings_formats.h"
#include "core/util/config_format.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define BYTES_MAX (1 << 20)

static void add_json(struct settings_node *parent, const char *name, json_t *value);

static void add_json_items(struct settings_node *node, json_t *value)
{
	const char *name;
	json_t *item;
	size_t index;

	json_array_foreach(value, index, item) {
		add_json(node, NULL, item);
	}
	json_object_foreach(value, name, item) {
		add_json(node, name, item);
	}
}

static void add_json(struct settings_node *parent, const char *name, json_t *value)
{
	scoped_free char *literal = NULL;

	if (json_is_object(value) || json_is_array(value)) {
		add_json_items(settings_add(parent,
					    json_is_array(value) ? SETTINGS_LIST : SETTINGS_TABLE,
					    name, NULL),
			       value);
		return;
	}
	literal = json_is_string(value) ? NULL : json_dumps(value, JSON_ENCODE_ANY);
	settings_add(parent, SETTINGS_VALUE, name, literal ?: json_string_value(value))->is_bare =
		literal != NULL;
}

static json_t *to_json(const struct settings_node *node)
{
	json_t *all;

	if (node->kind == SETTINGS_VALUE)
		return node->is_bare ? json_loads(node->value, JSON_DECODE_ANY, NULL)
				     : json_string(node->value);
	all = node->kind == SETTINGS_LIST ? json_array() : json_object();
	settings_foreach(item, node) {
		if (item->name)
			json_object_set_new(all, item->name, to_json(item));
		else
			json_array_append_new(all, to_json(item));
	}
	return all;
}

/* The formats without a reader are those of config_format.h. */
static const struct {
	settings_read_fn *read;
	settings_write_fn *write;
	enum config_format shared;
} formats[] = {
	[SETTINGS_JSON] = { .shared = FORMAT_JSONC },
	[SETTINGS_TOML] = { .shared = FORMAT_TOML },
	[SETTINGS_YAML] = { settings_read_yaml, .write = settings_write_yaml },
	[SETTINGS_XML] = { settings_read_xml, .write = settings_write_xml },
	[SETTINGS_INI] = { settings_read_ini, .write = settings_write_ini },
	[SETTINGS_NPMRC] = { settings_read_npmrc, .write = settings_write_npmrc },
	[SETTINGS_YARNRC] = { settings_read_yarnrc, .write = settings_write_yarnrc },
	[SETTINGS_ENV] = { settings_read_env, .write = settings_write_env },
	[SETTINGS_PROPERTIES] = { settings_read_properties, .write = settings_write_properties },
	[SETTINGS_NETRC] = { settings_read_netrc, .write = settings_write_netrc },
};

bool settings_format_of(const struct policy *policy, const char *path, enum settings_format *out)
{
	bool is_known = false;

	policy_foreach(entry, policy, KEY_FORMATS) {
		scoped_free char *pattern = xasprintf("*/%s", entry->name);

		if (fnmatch(pattern, path, 0) != 0)
			continue;
		*out = (enum settings_format)entry->number;
		is_known = true;
	}
	return is_known;
}

int settings_parse(struct settings_file *file, enum settings_format format, const char *name,
		   const struct buffer *text, struct error *err)
{
	const char *start = buffer_text(text);
	scoped_json *json = NULL;

	*file = (struct settings_file){ format, .root.kind = SETTINGS_TABLE };
	if (text->length > BYTES_MAX)
		return error_set(err, "%s is larger than 1 MiB", name);
	if (strlen(start) != text->length)
		return error_set(err, "%s has NUL bytes, as UTF-16 does; save it as UTF-8", name);
	start += text_starts(start, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
	if (!formats[format].read)
		json = config_format_parse(formats[format].shared, name, text, err);
	if (formats[format].read ? formats[format].read(&file->root, name, start, err) < 0 : !json)
		return -1;
	add_json_items(&file->root, json);
	settings_assign_keys(&file->root);
	return 0;
}

void settings_write(struct buffer *out, const struct settings_file *file)
{
	scoped_json *json = NULL;

	if (formats[file->format].write) {
		formats[file->format].write(out, &file->root);
		return;
	}
	json = to_json(&file->root);
	config_format_write(formats[file->format].shared, out, json);
}

void settings_file_free(struct settings_file *file)
{
	settings_node_free(&file->root);
}
