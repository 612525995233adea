#include "core/session/local_installs.h"

#include "core/util/file.h"
#include "core/util/json.h"
#include "core/util/path.h"

#define RECORD_BYTES_MAX (32 << 20)

struct search {
	struct table *paths;
	const struct tree_entry *top;
};

/* Each `directory` in this file is a path from the one that holds the entry. */
static void add(const struct search *self, const char *directory, const char *name)
{
	scoped_free char *above = path_parent(self->top->path);
	scoped_free char *joined = xasprintf("/%s/%s/%s", above, directory, name);
	scoped_free char *path = path_normalise(joined);

	table_put(self->paths, path + 1, NULL);
}

static char *read_text(const struct search *self, const char *directory, const char *name)
{
	scoped_free char *path = path_join(directory, name);
	scoped_buffer text = { 0 };

	file_read_regular(self->top->dir, path, &text, RECORD_BYTES_MAX);
	return xstrdup(buffer_text(&text));
}

static json_t *read_json(const struct search *self, const char *directory, const char *name)
{
	scoped_free char *text = read_text(self, directory, name);

	return json_loads(text, 0, NULL);
}

static bool is_local(const char *url)
{
	return url && text_starts(url, "file:");
}

/* A line of RECORD has a path, a hash and a size. The path is quoted if it has a comma. */
static void add_recorded(const struct search *self, const char *directory, char *line)
{
	const bool is_quoted = *line == '"';
	char *path = line + is_quoted;
	scoped_free char *package = NULL;

	path[strcspn(path, is_quoted ? "\"" : ",")] = '\0';
	package = path_parent(path);
	/* Python would import the empty directory of a package, as a namespace. */
	add(self, directory,
	    *package && text_equal(path_base(path), "__init__.py") ? package : path);
}

static void search_site_packages(const struct search *self, const char *directory)
{
	scoped_strlist names = { 0 };

	file_list(self->top->dir, directory, &names);
	for (size_t i = 0; i < names.count; i++) {
		scoped_free char *info = path_join(directory, names.items[i]);
		scoped_json *source = NULL;
		scoped_free char *record = NULL;
		scoped_strlist lines = { 0 };

		if (text_ends(info, ".dist-info"))
			source = read_json(self, info, "direct_url.json");
		if (!is_local(json_string_value(json_object_get(source, "url"))) ||
		    field_flag(json_object_get(source, "dir_info"), "editable"))
			continue;
		add(self, directory, names.items[i]);
		record = read_text(self, info, "RECORD");
		strlist_split(&lines, record, "\r\n");
		for (size_t line = 0; line < lines.count; line++)
			add_recorded(self, directory, lines.items[line]);
	}
}

/* A walk may come to an environment's scripts before the records that list them. */
static void search_environment(const struct search *self, const char *library)
{
	scoped_free char *directory = path_join(self->top->name, library);
	scoped_strlist versions = { 0 };

	file_list(self->top->dir, directory, &versions);
	for (size_t i = 0; i < versions.count; i++) {
		scoped_free char *packages =
			xasprintf("%s/%s/site-packages", directory, versions.items[i]);

		search_site_packages(self, packages);
	}
}

static void search_node_modules(const struct search *self)
{
	scoped_json *npm = read_json(self, "node_modules", ".package-lock.json");
	scoped_json *yarn = read_json(self, "node_modules", ".yarn-integrity");
	scoped_strlist pnpm = { 0 };
	const char *key;
	json_t *value;
	size_t index;

	json_object_foreach(json_object_get(npm, "packages"), key, value) {
		if (is_local(json_string_value(json_object_get(value, "resolved"))) &&
		    !field_flag(value, "link") && path_has_component(key, "node_modules"))
			add(self, "", key);
	}
	json_array_foreach(json_object_get(yarn, "topLevelPatterns"), index, value) {
		scoped_free char *name = xstrdup(json_string_value(value) ?: "");
		char *source = strstr(name, "@file:");

		if (source) {
			*source = '\0';
			add(self, "node_modules", name);
		}
	}
	file_list(self->top->dir, "node_modules/.pnpm", &pnpm);
	for (size_t i = 0; i < pnpm.count; i++)
		if (text_starts(pnpm.items[i], "file+") || strstr(pnpm.items[i], "@file+"))
			add(self, "node_modules/.pnpm", pnpm.items[i]);
}

void local_installs_find(struct table *paths, const struct tree_entry *entry)
{
	const struct search self = { paths, entry };
	scoped_free char *marker = NULL;
	struct stat status;

	if (!S_ISDIR(entry->status.st_mode))
		return;
	marker = path_join(entry->name, "pyvenv.cfg");
	if (text_equal(entry->name, "node_modules")) {
		search_node_modules(&self);
	} else if (text_equal(entry->name, "site-packages")) {
		search_site_packages(&self, entry->name);
	} else if (file_stat_beneath(entry->dir, marker, &status) == 0) {
		search_environment(&self, "lib");
		search_environment(&self, "lib64");
	}
}
