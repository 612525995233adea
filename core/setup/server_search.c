#include "core/setup/server_search.h"

#include "core/setup/json_outline.h"
#include "core/util/file.h"
#include "core/util/path.h"

#define FILE_BYTES_MAX (64 << 20)
#define DIRECTORIES_MAX 64
#define VISITS_MAX 8192 /* For one pattern. */

/* One name under `assistant.server_files`, and where it is looked for. */
struct place {
	struct server_search *search;
	const char *name;
	int root;
	bool is_users; /* It is on the host, or on the user's command line. */
	size_t visits;
};

static bool is_in_jail(const struct place *place)
{
	return place->root == place->search->root;
}

/* Codex merges its layers field by field, so an entry may only complete an earlier one. */
static void add_layered(struct server_search *self, json_t *layered, struct server_entry entry)
{
	json_t *merged = json_object_get(layered, entry.key), *own = entry.value;

	if (merged) {
		json_object_update(merged, own);
		entry.value = merged;
		server_entry_add(&entry, &self->list, self->notices);
	} else if (json_object_size(layered) < MCP_SERVERS_MAX) {
		json_object_set_new_nocheck(layered, entry.key, json_copy(own));
	}
}

/* Adds the dotted keys of the servers. In the jail, an assistant can start in any directory. */
static void list_keys(const struct place *place, struct strlist *out)
{
	policy_foreach(entry, place->search->config->policy, KEY_SERVER_FILES) {
		if (!text_equal(entry->name, place->name))
			continue;
		strlist_add(out, entry->text);
		if (!place->is_users)
			text_replace(&out->items[out->count - 1], "{workspace}", "*");
	}
}

static void add_servers(const struct place *place, struct config_file *file)
{
	struct server_search *self = place->search;
	const struct config *config = self->config;
	const struct config one = { config->policy, .workspace = config->workspace,
				    .cwd = config->cwd, .files = file, .count = 1 };
	struct server_entry entry = { self->config, self->jail, .file = file->name };
	scoped_setting_list found = { 0 };
	scoped_strlist keys = { 0 };

	entry.origin = path_beneath(file->name, config->workspace) ? MCP_FROM_PROJECT
		       : place->is_users			   ? MCP_FROM_USER
								   : MCP_FROM_JAIL;
	list_keys(place, &keys);
	for (size_t i = 0; i < keys.count; i++)
		config_find(&one, keys.items[i], NULL, &found);
	array_foreach(const struct setting, setting, found.items, found.count) {
		entry.key = setting->key;
		entry.value = setting->value;
		if (!json_is_object(entry.value))
			continue;
		entry.is_added = is_in_jail(place);
		if (file->format == FORMAT_TOML) {
			struct server_entry mixed = entry;

			if (!entry.is_added)
				add_layered(self, self->host_layered, entry);
			mixed.is_added = true;
			add_layered(self, self->layered, mixed);
		}
		server_entry_add(&entry, &self->list, self->notices);
	}
}

/* The start has told of the files that the session's own assistant reads. */
static void report_problem(const struct server_search *self, const char *path, const char *why)
{
	const struct carried_item_list *told = &self->config->carried->list;
	scoped_free char *notice =
		xasprintf("calls to the MCP servers of %s are not checked until you correct it: %s",
			  path, why);

	array_foreach(const struct carried_item, item, told->items, told->count)
		if (text_equal(item->why, why))
			return;
	strlist_add_once(self->notices, notice);
}

/* For the settings in a variable or an option. The assistant reports an error in them. */
static void read_text(const struct place *place, const char *name, const char *text)
{
	struct error ignored;
	scoped_json *root = config_format_parse(
		FORMAT_JSONC, name, &(struct buffer){ (char *)text, .length = strlen(text) },
		&ignored);

	if (root)
		add_servers(place,
			    &(struct config_file){ (char *)name, FORMAT_JSONC, .root = root });
}

static json_t *parse_file(const struct place *place, const struct config_file *file, int fd,
			  struct error *err)
{
	scoped_strlist keys = { 0 };
	scoped_buffer text = { 0 };
	json_t *root = NULL;

	list_keys(place, &keys);
	if (file->format != FORMAT_TOML)
		root = json_outline_load(place->search->config, FD_PATH(fd), &keys, FILE_BYTES_MAX,
					 !is_in_jail(place));
	if (root)
		return root;
	if (file_read(AT_FDCWD, FD_PATH(fd), &text, FILE_BYTES_MAX) == 0)
		return config_format_parse(file->format, file->name, &text, err);
	error_errno(err, "read %s", file->name);
	return NULL;
}

/* Returns whether the file exists. Its problem is told once, as it may be partly written. */
static bool read_file(const struct place *place, const char *path)
{
	struct server_search *self = place->search;
	scoped_fd int fd = file_stamp_open(place->root, path);
	const int64_t stamp = file_stamp_of(fd);
	struct config_file file = { (char *)path, .format = text_ends(path, ".toml")
								    ? FORMAT_TOML
								    : FORMAT_JSONC };
	const char *side = is_in_jail(place) ? "jail" : "host";
	struct stat status;
	struct error err;
	json_t *known;

	if (fd < 0 || fstat(fd, &status) < 0 || !S_ISREG(status.st_mode))
		return false;
	if (json_object_size(self->stamps) >= VISITS_MAX)
		json_object_clear(self->stamps);
	known = field_child(self->stamps, path, json_object);
	if (!place->is_users && stamp != FILE_STAMP_TOO_NEW &&
	    json_integer_value(json_object_get(known, side)) == stamp)
		return true;
	json_object_set_new(known, side, json_integer(place->is_users ? 0 : stamp));
	file.root = parse_file(place, &file, fd, &err);
	if (file.root) {
		add_servers(place, &file);
		json_decref(file.root);
		return true;
	}
	if (!json_object_get(known, "told"))
		report_problem(self, path, err.message);
	json_object_set_new(known, "told", json_true());
	return true;
}

/* Reads each file that DIRECTORY/PATTERN matches, and returns whether there was one. */
static bool read_matches(struct place *place, const char *directory, const char *pattern)
{
	scoped_free char *first = xstrndup(pattern, strcspn(pattern, "/"));
	const char *rest = pattern + strlen(first);
	scoped_strlist names = { 0 };
	bool is_found = false;

	if (!*pattern)
		return read_file(place, directory);
	if (strchr(first, '*')) {
		scoped_fd int dir = file_stamp_open(place->root, directory);

		if (dir >= 0)
			file_list(dir, "", &names);
	} else {
		strlist_add(&names, first);
	}
	for (size_t i = 0; i < names.count && place->visits++ < VISITS_MAX; i++) {
		scoped_free char *path = path_join(directory, names.items[i]);

		if (glob_matches(first, names.items[i]))
			is_found |= read_matches(place, path, rest + strspn(rest, "/"));
	}
	return is_found;
}

/* What is beneath a * is not watched, and is read again with any other change. */
static bool read_pattern(struct place *place, const char *directory, const char *pattern)
{
	struct server_search *self = place->search;
	scoped_free char *fixed = xstrndup(pattern, strcspn(pattern, "*")), *path = NULL;

	if (strchr(pattern, '*'))
		*(strrchr(fixed, '/') ?: fixed) = '\0';
	path = *fixed ? path_join(directory, fixed) : xstrdup(directory);
	if (is_in_jail(place))
		file_stamps_add(&self->watched, self->root, path);
	else if (place->is_users && path_beneath(path, self->config->workspace))
		return false;
	place->visits = 0;
	return read_matches(place, directory, pattern);
}

/* For a place that starts with ~, a variable or a slash. A variable can also hold the settings. */
static void read_absolute(struct place *place)
{
	const struct server_search *self = place->search;
	const char *name = place->name, *rest = strchrnul(name, '/');
	scoped_free char *first = xstrndup(name, (size_t)(rest - name));
	const char *top = *name == '~' ? self->config->policy->home : "/";

	if (*name == '$')
		top = server_entry_variable(
			is_in_jail(place) ? self->jail->environment.items : environ, first + 1);
	if (!top || (*name == '/' && is_in_jail(place)))
		return;
	if (*top == '/') {
		read_pattern(place, top, rest + strspn(rest, "/"));
	} else if (!*rest && top[strspn(top, " \t\r\n")] == '{') {
		place->root = self->host; /* The jail's first environment is the user's choice. */
		read_text(place, first + 1, top);
	}
}

static bool is_relative(const char *name)
{
	return !is_one_of(*name, "~$/") && !strchr(name, ' ');
}

/* Adds the names under `assistant.server_files`, each once. */
static void list_places(const struct server_search *self, struct strlist *out)
{
	policy_foreach(entry, self->config->policy, KEY_SERVER_FILES)
		strlist_add_once(out, entry->name);
}

/* The workspace's own files come first, and count even if the jail has changed or removed them. */
static bool read_project(struct server_search *self, const struct strlist *names,
			 const char *directory)
{
	const int roots[] = { self->host, self->root };
	bool is_found = false;

	for (size_t side = !path_beneath(directory, self->config->workspace);
	     side < ARRAY_SIZE(roots); side++)
		for (size_t i = 0; i < names->count; i++)
			if (is_relative(names->items[i]))
				is_found |= read_pattern(&(struct place){ self, names->items[i],
									  .root = roots[side] },
							 directory, names->items[i]);
	return is_found;
}

/* Reads the directory and those above it, from the workspace down. Some are then watched. */
static void add_directory(struct server_search *self, const struct strlist *names, const char *path,
			  bool must_watch)
{
	scoped_free char *parent = path_parent(path);

	if (strlen(parent) > 1 && !text_equal(path, self->config->workspace))
		add_directory(self, names, parent, must_watch);
	if (!strlist_has(&self->directories, path) &&
	    (must_watch || read_project(self, names, path)) &&
	    self->directories.count < DIRECTORIES_MAX)
		strlist_add(&self->directories, path);
}

/* A value is the settings themselves, a TOML assignment, or a path. */
static void read_value(struct place *place, const char *option, const char *value, const char *cwd,
		       json_t *assigned)
{
	const char *suffix = strchrnul(place->name, '/');
	scoped_free char *joined = path_join(*value == '/' ? "" : cwd, value);
	scoped_free char *path = path_normalise(joined);

	if (value[strspn(value, " \t\r\n")] == '{') {
		read_text(place, option, value);
	} else if (!read_matches(place, path, suffix + !!*suffix)) {
		scoped_json *root = strchr(value, '=') ? config_parse_assignment(value) : NULL;

		json_object_update_recursive(assigned, root);
	}
}

/* The place is "PROGRAM OPTION". Each word up to the next option is tried as a value. */
static void read_options(struct place *place, const struct strlist *argv, const char *cwd)
{
	const char *start = strchr(place->name, ' ') + 1;
	scoped_free char *option = xstrndup(start, strcspn(start, "/"));
	scoped_json *assigned = json_object();
	bool is_value = false;

	for (size_t i = 1; i < argv->count; i++) {
		const char *word = argv->items[i];

		if (*word == '-') {
			is_value = text_equal(word, option);
			if (!text_starts(word, option) || word[strlen(option)] != '=')
				continue;
			read_value(place, option, word + strlen(option) + 1, cwd, assigned);
		} else if (is_value) {
			read_value(place, option, word, cwd, assigned);
		}
	}
	add_servers(place, &(struct config_file){ option, FORMAT_TOML, .root = assigned });
}

static void read_jail(struct server_search *self, const struct strlist *names)
{
	file_stamps_free(&self->watched);
	for (size_t i = 0; i < names->count; i++)
		if (is_one_of(*names->items[i], "~$/"))
			read_absolute(&(struct place){ self, names->items[i], .root = self->root });
	for (size_t i = 0; i < self->directories.count; i++)
		read_project(self, names, self->directories.items[i]);
}

static void read_command(struct server_search *self, const struct strlist *names,
			 const struct strlist *argv, const char *cwd, int root, bool is_users)
{
	for (size_t i = 0; argv->count && i < names->count; i++)
		if (helper_is_option_of(names->items[i], *argv->items))
			read_options(&(struct place){ self, names->items[i], root,
						      .is_users = is_users },
				     argv, cwd);
}

void server_search_start(struct server_search *self, const struct strlist *argv)
{
	scoped_strlist names = { 0 };

	self->host = open("/", O_PATH | O_CLOEXEC);
	self->host_layered = json_object();
	self->stamps = json_object();
	self->layered = json_object();
	list_places(self, &names);
	for (size_t i = 0; i < names.count; i++)
		if (is_one_of(*names.items[i], "~$/"))
			read_absolute(&(struct place){ self, names.items[i], self->host,
						       .is_users = true });
	read_command(self, &names, argv, self->config->cwd, self->host, true);
	add_directory(self, &names, self->config->cwd, true);
	read_command(self, &names, argv, self->config->cwd, self->root, true);
	read_jail(self, &names);
}

bool server_search_finds_tls(struct config *config, const struct strlist *argv)
{
	scoped_fd int host = open("/", O_PATH | O_CLOEXEC);
	struct helper_populate jail = { .environment.items = environ };
	scoped_strlist notices = { 0 };
	struct server_search search = { config, &jail, &notices, .root = host };
	bool is_found = false;

	server_search_start(&search, argv);
	array_foreach(const struct mcp_server, server, search.list.items, search.list.count)
		is_found |= server->kind == MCP_SERVER_HTTP && !server->is_cleartext;
	mcp_servers_free(&search.list);
	file_stamps_free(&search.watched);
	strlist_free(&search.directories);
	json_decref(search.stamps);
	json_decref(search.layered);
	json_decref(search.host_layered);
	close(search.host);
	return is_found;
}

void server_search_update(struct server_search *self, const struct strlist *argv, const char *cwd)
{
	scoped_strlist names = { 0 };

	list_places(self, &names);
	if (*cwd == '/')
		add_directory(self, &names, cwd, false);
	read_jail(self, &names);
	if (*cwd == '/')
		read_command(self, &names, argv, cwd, self->root, false);
}

void server_search_report(struct server_search *self, struct helper_message *reply)
{
	if (self->list.count > self->reported)
		reply->servers = (struct mcp_server_list){ self->list.items + self->reported,
							   self->list.count - self->reported };
	reply->watched = self->watched;
	self->reported = self->list.count;
}
