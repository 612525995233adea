#include "core/setup/assistant_excerpts.h"

#include "core/sandbox/planner.h"
#include "core/util/file.h"
#include "core/util/path.h"

#define FILE_BYTES_MAX (64 << 20)
#define MERGED_MAX 256
#define MERGED_KEY "fumehoodCarried" /* It lists the settings that came from the host. */

/* Follows all but the last of a list of keys. With `makes`, it creates the objects on the way. */
static json_t *parent_of(json_t *root, const json_t *keys, bool makes)
{
	for (size_t i = 0; root && i + 1 < json_array_size(keys); i++) {
		const char *key = json_string_value(json_array_get(keys, i)) ?: "";

		if (makes && !json_is_object(json_object_get(root, key)))
			json_object_set_new(root, key, json_object());
		root = json_object_get(root, key);
	}
	return root;
}

static const char *last_of(const json_t *keys)
{
	return json_string_value(json_array_get(keys, json_array_size(keys) - 1)) ?: "";
}

/* `keys` leads to the node, and `wanted` has the names that are left. */
static void take(const struct config *config, struct config_file *file, json_t *node,
		 char *const *wanted, json_t *keys)
{
	const char *key;
	json_t *child;

	if (!*wanted) {
		json_object_set(parent_of(file->root, keys, true), last_of(keys), node);
		json_array_append_new(file->excerpted, json_copy(keys));
		return;
	}
	json_object_foreach(node, key, child) {
		if (!config_name_matches(config, *wanted, key))
			continue;
		json_array_append_new(keys, json_string(key));
		take(config, file, child, wanted + 1, keys);
		json_array_remove(keys, json_array_size(keys) - 1);
	}
}

static void load(struct config *config, const char *pattern, const char *path)
{
	scoped_free char *source = config_host_path(config->policy, path),
			 *real = realpath(source, NULL);
	const struct mount_step *shown = plan_shows(config->plan, path);
	struct config_file *file;
	scoped_buffer text = { 0 };
	scoped_json *all = NULL;
	struct stat status;
	struct error err;

	if (!real || plan_hides(config->plan, real) || stat(real, &status) < 0 ||
	    !S_ISREG(status.st_mode) ||
	    (path_beneath(path, config->workspace) && !path_beneath(real, config->workspace)))
		return;
	if (file_read(AT_FDCWD, real, &text, FILE_BYTES_MAX) < 0)
		error_errno(&err, "read %s", source);
	else
		all = config_format_parse(FORMAT_JSONC, source, &text, &err);
	if (!all) {
		CARRY(config->carried, CARRIED_LEFT_OUT, .what = "what is set up", .from = source,
		      .why = err.message, .step = "correct the file");
		return;
	}
	file = array_push(config->files, config->count);
	*file = (struct config_file){ xstrdup(path), FORMAT_JSON, CONFIG_USER, json_object(),
				      .excerpted = json_array() };
	if (path_beneath(path, config->workspace))
		file->origin = CONFIG_PROJECT;
	else if (shown && shown->kind != MOUNT_SCRATCH)
		file->origin = CONFIG_FIXED;
	policy_foreach(entry, config->policy, KEY_EXCERPTS) {
		scoped_strlist names = { 0 };
		scoped_json *keys = json_array();

		strlist_split(&names, entry->text, ".");
		if (names.count && text_equal(entry->name, pattern))
			take(config, file, all, names.items, keys);
	}
}

void excerpts_load(struct config *config)
{
	scoped_table seen = { 0 };

	policy_foreach(entry, config->policy, KEY_EXCERPTS) {
		scoped_strlist paths = { 0 };

		if (table_put(&seen, entry->name, config))
			continue;
		config_locate(config, entry->name, &paths);
		for (size_t i = 0; i < paths.count; i++)
			load(config, entry->name, paths.items[i]);
	}
}

static void remove_merged(json_t *inside)
{
	scoped_json *merged = json_incref(json_object_get(inside, MERGED_KEY));
	json_t *keys;
	size_t index;

	json_array_foreach(merged, index, keys) {
		json_object_del(parent_of(inside, keys, false), last_of(keys));
	}
	json_object_del(inside, MERGED_KEY);
}

void excerpt_merge(const struct config_file *file, json_t *inside, bool is_for_one_run)
{
	json_t *keys;
	size_t index;

	remove_merged(inside);
	json_array_foreach(file->excerpted, index, keys) {
		json_object_set_new(parent_of(inside, keys, true), last_of(keys),
				    json_deep_copy(json_object_get(
					    parent_of(file->root, keys, false), last_of(keys))));
	}
	if (is_for_one_run && json_array_size(file->excerpted))
		json_object_set(inside, MERGED_KEY, file->excerpted);
}

static json_t *parse_if_merged(const struct buffer *text)
{
	return strstr(buffer_text(text), MERGED_KEY) ? json_parse_line(text->data, text->length)
						     : NULL;
}

static void replace(struct buffer *text, const json_t *json)
{
	buffer_truncate(text, 0);
	json_add_line(text, json);
}

void excerpt_remove(struct buffer *text)
{
	scoped_json *inside = parse_if_merged(text);

	if (!json_object_get(inside, MERGED_KEY))
		return;
	remove_merged(inside);
	replace(text, inside);
}

/* The jail wrote the list, so only keys that lead to a setting are followed. */
void excerpt_transfer(struct buffer *text, const struct buffer *from)
{
	scoped_json *old = parse_if_merged(from), *present = json_array();
	scoped_json *inside = old ? json_parse_line(buffer_text(text), text->length) : NULL;
	const struct config_file file = { .root = old, .excerpted = present };
	json_t *keys;
	size_t index;

	json_array_foreach(json_object_get(old, MERGED_KEY), index, keys)
		if (index < MERGED_MAX &&
		    json_object_get(parent_of(old, keys, false), last_of(keys)))
			json_array_append(present, keys);
	if (!json_is_object(inside) || !json_array_size(present))
		return;
	excerpt_merge(&file, inside, true);
	replace(text, inside);
}
