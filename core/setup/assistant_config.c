#include "core/setup/assistant_config.h"

#include <fts.h>

#include "core/sandbox/planner.h"
#include "core/secrets/scanner.h"
#include "core/util/file.h"
#include "core/util/path.h"

#define FILE_BYTES_MAX (16 << 20)
#define MARKDOWN_BYTES_MAX                                                                         \
	(64 << 10) /* The front matter is at the start, so the rest is not read. */
#define MARKDOWN_ENTRIES_MAX 5000
#define LIST_FILE_BYTES_MAX (64 << 20)

struct key_search {
	struct setting_list *out;
	const struct config *config;
	struct config_file *file;
	const struct strlist *names;
	size_t member_at; /* The index of the * that stands for the member. */
	const char *member;
};

static void add_value(const struct key_search *search, const char *name, json_t *parent,
		      const char *key, json_t *value)
{
	for (size_t i = 0; i < json_array_size(value); i++)
		add_value(search, name, parent, key, json_array_get(value, i));
	if (json_array_size(value) || json_is_null(value))
		return;
	*array_push(search->out->items, search->out->count) = (struct setting){
		xstrdup(name),
		json_is_string(value) ? xstrdup(json_string_value(value))
		: json_is_object(value) || json_is_array(value)
			? xstrdup("")
			: json_dumps(value, JSON_ENCODE_ANY),
		search->file,
		parent,
		value,
		.key = key,
	};
}

bool config_name_matches(const struct config *config, const char *wanted, const char *name)
{
	if (text_equal(wanted, "{workspace}"))
		return text_equal(name, config->workspace) || text_equal(name, config->cwd);
	return *wanted == '*' || text_equal(name, wanted);
}

static void descend(const struct key_search *search, json_t *node, size_t level, const char *path)
{
	const char *wanted = search->names->items[level], *key;
	bool is_deep = text_equal(wanted, "**"), is_last = level + 1 == search->names->count;
	bool is_member = search->member && level == search->member_at;
	json_t *child;

	for (size_t i = 0; i < json_array_size(node); i++)
		descend(search, json_array_get(node, i), level, path);
	if (is_deep && !is_last && json_is_object(node))
		descend(search, node, level + 1, path);
	json_object_foreach(node, key, child) {
		scoped_free char *name = NULL;

		if (is_member ? !text_equal(key, search->member)
			      : !config_name_matches(search->config, wanted, key))
			continue;
		name = xasprintf("%s%s%s", path, *path ? "." : "", key);
		if (is_last)
			add_value(search, name, node, key, child);
		else
			descend(search, child, level + !is_deep, name);
	}
}

static void find_key(const struct config *config, const char *key, const char *member,
		     bool in_dotenv, struct setting_list *out)
{
	scoped_strlist names = { 0 };
	struct key_search search = { out, config, .names = &names, .member = member };

	strlist_split(&names, key, ".");
	while (search.member_at < names.count && !text_equal(names.items[search.member_at], "*"))
		search.member_at++;
	for (size_t i = 0; names.count && i < config->count; i++) {
		search.file = &config->files[i];
		if (in_dotenv == (search.file->format == FORMAT_DOTENV))
			descend(&search, search.file->root, 0, "");
	}
}

static void add_text(struct setting_list *out, const char *name, const char *text,
		     bool is_from_profile)
{
	*array_push(out->items, out->count) =
		(struct setting){ xstrdup(name), xstrdup(text),
				  .is_from_profile = is_from_profile };
}

static void find_option(const struct strlist *argv, const char *option, struct setting_list *out)
{
	size_t length = strlen(option);

	for (size_t i = 1; i < argv->count && !text_equal(argv->items[i], "--"); i++) {
		const char *word = argv->items[i];

		if (text_equal(word, option))
			add_text(out, option, i + 1 < argv->count ? argv->items[i + 1] : option,
				 false);
		else if (text_starts(word, option) && word[length] == '=')
			add_text(out, option, word + length + 1, false);
	}
}

static void find_variable(const struct config *config, const char *name, struct setting_list *out)
{
	if (!text_is_variable(name, ""))
		return;
	find_key(config, name, NULL, true, out);
	if (getenv(name))
		add_text(out, name, getenv(name), false);
	policy_foreach(entry, config->policy, KEY_ENV_SET)
		if (text_equal(entry->name, name))
			add_text(out, name, entry->text, true);
	policy_foreach(entry, config->policy, KEY_CONFIG_ENV) {
		scoped_free char *key = xasprintf("%s.%s", entry->text, name);

		find_key(config, key, NULL, false, out);
	}
}

void config_find(const struct config *config, const char *reference, const char *member,
		 struct setting_list *out)
{
	if (*reference == '.')
		find_key(config, reference, member, false, out);
	else if (*reference == '-')
		find_option(config->argv, reference, out);
	else
		find_variable(config, reference, out);
}

void setting_list_free(struct setting_list *list)
{
	for (size_t i = 0; i < list->count; i++) {
		free(list->items[i].name);
		free(list->items[i].text);
	}
	free(list->items);
}

char *config_substitution(const char *text, const char *opening)
{
	const char *start = strstr(text, opening), *end = start ? strchr(start, '}') : NULL;

	if (!end)
		return NULL;
	start += strlen(opening);
	return xstrndup(start, (size_t)(end - start));
}

char *config_setting_text(const struct setting *setting, struct config_trace *trace)
{
	bool is_project = setting->file && setting->file->origin == CONFIG_PROJECT;
	const char *at = setting->text;
	struct buffer text = { 0 };

	if (trace && is_project)
		trace->project = setting->file;
	if (trace)
		trace->is_from_profile |= setting->is_from_profile;
	for (char *name; (name = config_substitution(at, "{env:")); free(name)) {
		const char *start = strstr(at, "{env:");

		buffer_printf(&text, "%.*s%s", (int)(start - at), at, getenv(name) ?: "");
		at = strchr(start, '}') + 1;
		if (trace && !is_project && text_is_variable(name, ""))
			strlist_add(&trace->variables, name);
	}
	buffer_add_text(&text, at);
	return buffer_take(&text);
}

char *config_expand(const struct config *config, const char *template, const char *member,
		    struct config_trace *trace)
{
	scoped_buffer text = { 0 };

	for (const char *start; (start = strstr(template, "${")) && strchr(start, '}');) {
		scoped_free char *reference = config_substitution(start, "${"), *value = NULL;
		scoped_setting_list found = { 0 };

		config_find(config, reference, member, &found);
		if (found.count)
			value = config_setting_text(&found.items[found.count - 1], trace);
		if (!value || !*value)
			return NULL;
		buffer_printf(&text, "%.*s%s", (int)(start - template), template, value);
		template = strchr(start, '}') + 1;
	}
	buffer_add_text(&text, template);
	return buffer_take(&text);
}

bool config_is_passed(const struct config *config, const char *name)
{
	policy_foreach(entry, config->policy, KEY_ENV_PASS)
		if (glob_matches(entry->text, name))
			return true;
	policy_foreach(entry, config->policy, KEY_ENV_SET)
		if (text_equal(entry->name, name))
			return true;
	return false;
}

void config_list(const struct config *config, const char *reference, const char *member,
		 struct strlist *out)
{
	scoped_setting_list found = { 0 };

	config_find(config, reference, member, &found);
	for (size_t i = 0; i < found.count; i++)
		if (i + 1 == found.count ||
		    (found.items[i].parent &&
		     found.items[i].parent == found.items[found.count - 1].parent))
			strlist_add(out, found.items[i].text);
}

bool config_holds(const struct config *config, const char *condition, const char *member,
		  struct config_trace *trace)
{
	static const char *const off[] = { "0", "false", "no", "off" };
	const char *glob = strchrnul(condition, '=');
	scoped_free char *reference = xstrndup(condition, strcspn(condition, "!="));
	scoped_free char *template = xasprintf("${%s}", reference);
	scoped_free char *value = config_expand(config, template, member, trace);
	scoped_strlist items = { 0 };

	if (*glob) {
		bool matches = glob_matches(glob + 1, value ?: "");

		config_list(config, reference, member, &items);
		for (size_t i = 0; i < items.count; i++)
			matches |= glob_matches(glob + 1, items.items[i]);
		return matches != (glob > condition && glob[-1] == '!');
	}
	for (size_t i = 0; value && i < ARRAY_SIZE(off); i++)
		if (strcasecmp(value, off[i]) == 0)
			return false;
	return value != NULL;
}

char *config_read_list(const struct policy *policy, const char *file_and_key,
		       struct setting_list *out)
{
	const char *key = strrchr(file_and_key, ' ') + 1;
	scoped_free char *place = xstrndup(file_and_key, (size_t)(key - 1 - file_and_key));
	scoped_free char *inside = policy_place(policy, place);
	struct config_file file = { .format = FORMAT_JSON };
	scoped_setting_list found = { 0 };
	scoped_buffer text = { 0 };
	struct error ignored;

	file.name = inside ? config_host_path(policy, inside) : NULL;
	if (!file.name || file_read(AT_FDCWD, file.name, &text, LIST_FILE_BYTES_MAX) < 0)
		return file.name;
	file.root = config_format_parse(FORMAT_JSON, file.name, &text, &ignored);
	config_find(&(struct config){ policy, .files = &file, .count = 1 }, key, NULL, &found);
	for (size_t i = 0; i < found.count; i++)
		add_text(out, found.items[i].name, found.items[i].text, false);
	json_decref(file.root);
	return file.name;
}

static void add_file(struct config *config, struct config_file file)
{
	/* A program reads only the nearest of its dotenv files. */
	for (size_t i = 0; file.format == FORMAT_DOTENV && i < config->count; i++)
		if (config->files[i].format == FORMAT_DOTENV)
			json_object_clear(config->files[i].root);
	*array_push(config->files, config->count) = file;
}

/* `path` is normalised, and is the path in the jail. A missing or hidden file is skipped. */
static int load_file(struct config *config, enum config_format format, const char *path,
		     struct error *err)
{
	scoped_free char *source = config_host_path(config->policy, path),
			 *real = realpath(path, NULL);
	enum config_origin origin = path_beneath(path, config->workspace) ? CONFIG_PROJECT
				    : plan_shows(config->plan, path)	  ? CONFIG_FIXED
									  : CONFIG_USER;
	bool is_markdown = format == FORMAT_MARKDOWN;
	scoped_buffer text = { 0 };
	struct stat status;
	json_t *root = NULL;

	if ((real && plan_hides(config->plan, real)) || stat(source, &status) < 0 ||
	    !S_ISREG(status.st_mode))
		return 0;
	if (file_read(AT_FDCWD, source, &text, is_markdown ? MARKDOWN_BYTES_MAX : FILE_BYTES_MAX) <
		    0 &&
	    !(is_markdown && errno == EFBIG))
		error_errno(err, "read %s", source);
	else
		root = config_format_parse(format, source, &text, err);
	if (root)
		add_file(config,
			 (struct config_file){ xstrdup(path), format, origin, .root = root });
	else if (origin == CONFIG_USER && format != FORMAT_DOTENV && !is_markdown)
		return error_hint(err,
				  "correct the file, since it may choose the model's provider");
	else
		CARRY(config->carried, CARRIED_LEFT_OUT, .what = "what is set up", .from = source,
		      .why = err->message, .step = "correct the file");
	return 0;
}

/* Loads the front matter of DIRECTORY/FILE as the settings under .KEY.NAME. */
static int load_front_matter(struct config *config, const char *directory, const char *file,
			     const char *key, struct error *err)
{
	scoped_free char *path = path_join(directory, file),
			 *name = xstrndup(file, strlen(file) - strlen(".md"));
	size_t index = config->count;
	int result = load_file(config, FORMAT_MARKDOWN, path, err);

	if (config->count > index) {
		json_t *own = config->files[index].root,
		       *root = config->files[index].root = json_object();

		json_object_set_new_nocheck(
			field_child(root, key, json_object),
			*field_text(own, "name") ? field_text(own, "name") : name, own);
	}
	return result;
}

/* The walk follows symlinks, as the assistant does, so it has to be bounded. */
static int load_markdown(struct config *config, const char *directory, const char *key,
			 struct error *err)
{
	scoped_free char *source = config_host_path(config->policy, directory);
	char *const roots[] = { source, NULL };
	/* cppcheck-suppress nullPointer ; The comparison function is optional. */
	FTS *walk = fts_open(roots, FTS_LOGICAL, NULL);
	const FTSENT *entry;
	int result = 0;

	if (!walk)
		return error_errno(err, "read %s", source);
	for (size_t count = 0; result == 0 && (entry = fts_read(walk)); count++) {
		if (count > MARKDOWN_ENTRIES_MAX)
			result = error_set(
				err,
				"%s is too large to search for models; keep it under %d entries",
				source, MARKDOWN_ENTRIES_MAX);
		else if (entry->fts_level && text_ends(entry->fts_name, ".md"))
			result = load_front_matter(config, directory,
						   path_beneath(entry->fts_path, source), key, err);
	}
	fts_close(walk);
	return result;
}

static int load_path(struct config *config, enum config_format format, const char *given,
		     struct error *err)
{
	scoped_free char *path = path_normalise(given), *plural = xasprintf("%ss", path);

	if (format != FORMAT_MARKDOWN)
		return load_file(config, format, path, err);
	if (load_markdown(config, path, path_base(path), err) < 0)
		return -1;
	return load_markdown(config, plural, path_base(path), err);
}

json_t *config_parse_assignment(const char *text)
{
	struct error ignored;
	const char *value = strchrnul(text, '=');
	json_t *root = toml_parse("", text, &ignored);
	scoped_free char *quoted =
		xasprintf("%.*s='''%s'''", (int)(value - text), text, value + !!*value);

	return root || !*value ? root : toml_parse("", quoted, &ignored);
}

/* `text` is a path, or the settings themselves if they come from a variable or an option. */
static int load_source(struct config *config, const struct key_entry *entry, const char *text,
		       struct error *err)
{
	enum config_format format = (enum config_format)entry->number;
	bool is_option = *entry->name == '-', is_toml = format == FORMAT_TOML;

	if (text[strspn(text, " \t\r\n")] == '{' || (is_option && is_toml)) {
		const struct buffer content = { (char *)text, .length = strlen(text) };
		json_t *root = is_toml ? config_parse_assignment(text)
				       : config_format_parse(format, entry->name, &content, err);

		if (root)
			add_file(config,
				 (struct config_file){ xstrdup(entry->name), format,
						       is_option ? CONFIG_FIXED : CONFIG_VARIABLE,
						       .root = root });
		return root || is_toml ? 0 : -1;
	}
	if (*text == '/' || text_starts(text, "~/")) {
		scoped_free char *path = policy_place(config->policy, text);

		return load_path(config, format, path, err);
	}
	/* A relative path is tried in each directory from the workspace down to the current one. */
	for (const char *end = config->cwd + strlen(config->workspace);;
	     end = strchrnul(end + 1, '/')) {
		scoped_free char *path =
			xasprintf("%.*s/%s", (int)(end - config->cwd), config->cwd, text);
		int result = load_path(config, format, path, err);

		if (result < 0 || !*end)
			return result;
	}
}

int config_load(struct config *config, struct error *err)
{
	/* Paths are expanded without the files, so that no file can choose which files are read. */
	const struct config bare = { config->policy, .argv = config->argv };

	policy_foreach(entry, config->policy, KEY_CONFIG) {
		scoped_free char *text = config_expand(&bare, entry->name, NULL, NULL);
		scoped_setting_list options = { 0 };

		if (*entry->name == '-')
			find_option(config->argv, entry->name, &options);
		else if (text && load_source(config, entry, text, err) < 0)
			return -1;
		for (size_t i = 0; i < options.count; i++)
			if (load_source(config, entry, options.items[i].text, err) < 0)
				return -1;
	}
	return 0;
}

static void adjust(struct config *config, const struct setting *setting,
		   const struct strlist *fields, struct strlist *arguments)
{
	const char *value = fields[ADJUST_VALUE].items[0];
	json_t *wanted = json_loads(value, JSON_DECODE_ANY, NULL);
	scoped_json *ours = wanted ? wanted : json_string(value);
	scoped_free char *why = NULL;

	if (!setting->file || json_equal(setting->value, ours))
		return;
	why = xasprintf("it cannot work in the jail, so there it is %s", value);
	CARRY(config->carried, CARRIED_LEFT_OUT, .what = setting->name, .from = setting->file->name,
	      .why = why);
	if (setting->file->origin != CONFIG_USER) {
		strlist_extend(arguments, &fields[ADJUST_ARGUMENTS]);
		return;
	}
	json_object_set(setting->parent, setting->key, ours);
	setting->file->is_changed = true;
}

void config_adjust(struct config *config, struct strlist *arguments)
{
	policy_foreach(entry, config->policy, KEY_ADJUST) {
		scoped_setting_list found = { 0 };

		config_find(config, entry->text, NULL, &found);
		/* The items of a list share their key, and setting it frees them. */
		for (size_t i = 0; i < found.count; i++)
			if (!i || found.items[i].key != found.items[i - 1].key)
				adjust(config, &found.items[i], entry->fields, arguments);
	}
}

void config_drop_scanner(struct config *config)
{
	secrets_free(config->scanner);
	config->scanner = NULL;
}

void config_free(struct config *config)
{
	for (size_t i = 0; i < config->count; i++) {
		free(config->files[i].name);
		json_decref(config->files[i].root);
		json_decref(config->files[i].excerpted);
	}
	free(config->files);
	strlist_free(&config->markers);
	secrets_free(config->scanner);
	*config = (struct config){ 0 };
}

void config_layer_add(json_t *profile, const char *section, const char *key, const char *text)
{
	json_t *list = field_child(field_child(profile, section, json_object), key, json_array);
	json_t *item;
	size_t index;

	json_array_foreach(list, index, item)
		if (text_equal(json_string_value(item), text))
			return;
	json_array_append_new(list, json_string(text));
}

void config_layer_put(json_t *profile, const char *section, const char *key, const char *name,
		      const char *text)
{
	json_object_set_new(
		field_child(field_child(profile, section, json_object), key, json_object), name,
		json_string(text));
}
