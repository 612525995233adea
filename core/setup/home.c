#include "core/setup/home.h"

#include "core/sandbox/home_files.h"
#include "core/sandbox/planner.h"
#include "core/secrets/scrub.h"
#include "core/setup/assistant_excerpts.h"
#include "core/setup/git_carry.h"
#include "core/setup/git_signing.h"
#include "core/setup/settings_scrub.h"
#include "core/util/file.h"
#include "core/util/path.h"
#include "core/workspace/secret_sources.h"

#define DEPTH_MAX 8
#define FILES_MAX 5000
#define BYTES_MAX (64 << 20)
#define SETTINGS_BYTES_MAX (16 << 20)

struct home_builder {
	const struct home_spec *spec;
	struct buffer *copies;
	struct strlist hidden;
	struct strlist sources[SECRET_SOURCE_KINDS]; /* The files that may have lost a secret. */
	struct table copied;
	size_t files, bytes;
};

static void write_file(const struct home_builder *self, const char *path,
		       const struct buffer *content, mode_t mode)
{
	struct error err;

	if (!path_beneath(path, self->spec->session->workspace) &&
	    home_write(self->spec->root, path, content, mode, &err) < 0)
		CARRY(self->spec->carried, CARRIED_LEFT_OUT, .what = path, .why = err.message);
}

static void fill_markers(const struct home_spec *spec, struct buffer *content)
{
	const struct strlist *names = &spec->layout->config.markers;

	for (size_t i = 0; i < names->count; i++) {
		scoped_free char *marker = xasprintf(CONFIG_MARKER, names->items[i]), *text = NULL;
		const char *placeholder = "";

		if (!strstr(buffer_text(content), marker))
			continue;
		for (size_t j = 0; j < spec->jail->credentials.count; j++)
			if (text_equal(spec->jail->credentials.items[j], names->items[i]))
				placeholder = spec->jail->placeholders.items[j];
		text = buffer_take(content);
		text_replace(&text, marker, placeholder);
		buffer_add_text(content, text);
	}
}

/* Also fills in the placeholders. Returns whether the text had a secret. */
static bool remove_secrets(const struct home_builder *self, const char *path,
			   struct buffer *content)
{
	const char *secret = scrub_secrets(self->spec->scanner, content);

	if (secret) {
		scoped_free char *why =
			xasprintf("came into the jail without its secret (%s)", secret);

		CARRY(self->spec->carried, CARRIED_CHANGED, .what = path, .why = why,
		      .step = "to use the secret, list it under credentials in a profile");
	}
	fill_markers(self->spec, content);
	return secret != NULL;
}

/* Writes a file without its secrets, and returns like remove_secrets(). */
static bool write_scrubbed(const struct home_builder *self, const char *path,
			   struct buffer *content, mode_t mode)
{
	bool had_secret = remove_secrets(self, path, content);

	write_file(self, path, content, mode);
	return had_secret;
}

/* Returns the parsed settings for this path if assistant_setup() changed them, or NULL. */
static const struct config_file *find_changed(const struct home_builder *self, const char *path)
{
	const struct config *config = &self->spec->layout->config;

	for (size_t i = 0; i < config->count; i++)
		if (config->files[i].is_changed && text_equal(config->files[i].name, path))
			return &config->files[i];
	return NULL;
}

/* Appends the settings without their secrets. Returns false if they are left out. */
static bool scrub_file(struct home_builder *self, const char *path, const struct buffer *content,
		       struct buffer *out)
{
	scoped_settings_file parsed = { 0 };
	struct settings_file *file = layout_find_settings(self->spec->layout, path) ?: &parsed;
	enum settings_format format;
	struct error problem;

	if (!settings_format_of(self->spec->policy, path, &format)) {
		scrub_settings(out, buffer_text(content));
		return true;
	}
	if (file == &parsed && settings_parse(file, format, path, content, &problem) < 0) {
		CARRY(self->spec->carried, CARRIED_LEFT_OUT, .what = path, .why = problem.message,
		      .step = "correct the file");
		return false;
	}
	settings_scrub(file, path, self->spec->scanner, self->spec->carried);
	settings_write(out, file);
	return out->length || file == &parsed;
}

/* Copies a file or a directory. Symlinks are followed, because dotfiles often are symlinks. */
static void copy_from(struct home_builder *self, const char *source, const char *path, bool scrubs,
		      int depth)
{
	scoped_fd int fd = open(source, O_PATH | O_CLOEXEC);
	const struct config_file *changed = find_changed(self, path);
	scoped_buffer content = { 0 }, clean = { 0 };
	scoped_strlist names = { 0 };
	struct stat status;
	bool had_secret;

	if (fd < 0 || fstat(fd, &status) < 0 || self->files > FILES_MAX ||
	    strlist_has(&self->hidden, path) || strlist_has(&self->hidden, source) ||
	    text_equal(path_base(path), ".git") ||
	    (S_ISREG(status.st_mode) &&
	     (table_put(&self->copied, path, self) || home_is_granted(self->spec->root, path))))
		return;
	if (++self->files > FILES_MAX || depth > DEPTH_MAX ||
	    (S_ISREG(status.st_mode) && (size_t)status.st_size > BYTES_MAX - self->bytes)) {
		scoped_free char *why =
			xasprintf("mounts.copy takes at most %d files, %d MiB and %d levels",
				  FILES_MAX, BYTES_MAX >> 20, DEPTH_MAX);

		CARRY(self->spec->carried, CARRIED_LEFT_OUT, .what = path, .why = why,
		      .step = "use mounts.read");
		return;
	}
	if (!depth && S_ISDIR(status.st_mode))
		CARRY(self->spec->carried, CARRIED_IN, .what = source);
	if (S_ISDIR(status.st_mode))
		file_list(fd, "", &names);
	for (size_t i = 0; i < names.count; i++) {
		scoped_free char *child = path_join(path, names.items[i]);
		scoped_free char *inner = path_join(source, names.items[i]);

		copy_from(self, inner, child, scrubs, depth + 1);
	}
	if (!S_ISREG(status.st_mode) ||
	    file_read(AT_FDCWD, FD_PATH(fd), &content, BYTES_MAX - self->bytes) < 0)
		return;
	self->bytes += content.length;
	if (changed)
		config_format_write(changed->format, &clean, changed->root);
	else if (scrubs && !scrub_file(self, path, &content, &clean))
		return;
	had_secret = write_scrubbed(self, path, changed || scrubs ? &clean : &content,
				    (status.st_mode & 0700) | 0600);
	if (!depth && !had_secret)
		CARRY(self->spec->carried, changed || scrubs ? CARRIED_CHANGED : CARRIED_IN,
		      .what = source);
	if (!had_secret && !changed && !scrubs)
		return;
	if (changed)
		buffer_add_text(self->copies, buffer_text(&clean));
	strlist_add(&self->sources[changed  ? SECRET_SOURCE_ASSISTANT
				   : scrubs ? SECRET_SOURCE_SETTINGS
					    : SECRET_SOURCE_TEXT],
		    source);
}

static void copy_path(struct home_builder *self, const char *path, bool scrubs)
{
	scoped_free char *source = xstrdup_or_null(table_get(&self->spec->layout->sources, path))
					   ?: config_host_path(self->spec->policy, path);

	copy_from(self, source, path, scrubs, 0);
}

static void write_git_file(void *context, const char *path, struct buffer *content)
{
	write_scrubbed(context, path, content, 0600);
}

static void copy_git_file(void *context, const char *source, const char *path)
{
	copy_from(context, source, path, false, 0);
}

/* The settings go under ~/.config/git, so that a profile can still grant ~/.gitconfig on top. */
static void copy_git_settings(struct home_builder *self)
{
	const struct home_spec *spec = self->spec;
	scoped_free char *config_path = path_join(spec->policy->home, ".config/git/config");
	scoped_free char *ignore_path = path_join(spec->policy->home, ".config/git/ignore");
	scoped_buffer config = { 0 }, ignore = { 0 };
	const struct ssh_files_spec ssh = { spec->policy, spec->carried, spec->root };
	const bool has_agent = ssh_files_populate(&ssh);
	scoped_free char *ssh_command = git_settings_get(spec->git_settings, "core.sshCommand");
	const struct git_carry carry = { spec->policy,	 &spec->layout->plan, spec->carried,
					 write_git_file, copy_git_file,	      self };
	scoped_free char *users_ignore = git_settings_ignore_file(spec->git_settings, false);
	scoped_strlist files = { 0 };

	git_settings_list_files(&files, spec->git_settings);
	for (size_t i = 0; i < files.count; i++)
		if (*files.items[i] == '/' &&
		    !path_beneath(files.items[i], spec->session->workspace))
			strlist_add(&self->sources[SECRET_SOURCE_SETTINGS], files.items[i]);
	git_carry_settings(&config, &carry, spec->git_settings);
	ssh_files_serve_command(&ssh, ssh_command, spec->session->workspace);
	git_signing_populate(&config, &ssh, spec->git_settings, spec->session->workspace,
			     has_agent);
	if (file_read(AT_FDCWD, users_ignore, &ignore, SETTINGS_BYTES_MAX) == 0)
		write_file(self, ignore_path, &ignore, 0600);
	if (config.length)
		write_scrubbed(self, config_path, &config, 0600);
}

/* Puts each line of mounts.lines at the top of its file, so that the user's lines override it. */
static void add_lines(const struct home_builder *self)
{
	const struct policy *policy = self->spec->policy;

	policy_foreach(entry, policy, KEY_LINES) {
		scoped_free char *path = policy_place(policy, entry->name);
		scoped_buffer content = { 0 };
		size_t length = strlen(entry->text) + 1;

		buffer_printf(&content, "%s\n", entry->text);
		if ((home_read(self->spec->root, path, &content, SETTINGS_BYTES_MAX) == 0 ||
		     errno == ENOENT) &&
		    !strstr(content.data + length, entry->text))
			write_file(self, path, &content, 0600);
	}
}

static void add_places(struct strlist *out, const struct policy *policy, enum key key)
{
	policy_foreach(entry, policy, key) {
		char *path = policy_place(policy, entry->text);

		if (path)
			strlist_adopt(out, path);
	}
}

/* A file is copied only once, so the ones to scrub come first. */
static void copy_all(struct home_builder *self)
{
	const struct layout *layout = self->spec->layout;
	const struct policy *policy = self->spec->policy;
	scoped_strlist paths = { 0 };
	size_t scrubbed;

	add_places(&paths, policy, KEY_SCRUB);
	for (size_t i = 0; i < layout->settings_count; i++)
		if (!plan_shows(&layout->plan, layout->settings[i].path))
			strlist_add(&paths, layout->settings[i].path);
	scrubbed = paths.count;
	array_foreach(const struct config_file, file, layout->config.files, layout->config.count)
		if (file->origin == CONFIG_USER && file->format != FORMAT_DOTENV &&
		    !file->excerpted)
			strlist_add(&paths, file->name);
	strlist_extend(&paths, &layout->copies);
	add_places(&paths, policy, KEY_COPY);
	for (size_t i = 0; i < paths.count; i++)
		copy_path(self, paths.items[i], i < scrubbed);
	copy_git_settings(self);
}

static void substitute(char **text, const char *name, const char *value)
{
	scoped_json *string = json_string(value);
	scoped_free char *quoted = string ? json_dumps(string, JSON_ENCODE_ANY) : NULL;
	scoped_free char *mark = xasprintf("\"${%s}\"", name);

	if (quoted)
		text_replace(text, mark, quoted);
}

/* Fills in ${workspace} and the jail's variables, which hold placeholders and no real secrets. */
static char *expand(const struct home_spec *spec, const char *template)
{
	char *text = xstrdup(template);

	substitute(&text, "workspace", spec->session->workspace);
	for (size_t i = 0; i < spec->jail->environment.count; i++) {
		const char *variable = spec->jail->environment.items[i],
			   *value = strchr(variable, '=') + 1;
		scoped_free char *name = xstrndup(variable, (size_t)(value - 1 - variable)),
				 *tail = xasprintf("%s: -20", name);

		substitute(&text, name, value);
		substitute(&text, tail, value + (strlen(value) > 20 ? strlen(value) - 20 : 0));
	}
	return text;
}

static void merge_settings(const struct home_builder *self, enum key key)
{
	const struct policy *policy = self->spec->policy;

	policy_foreach(entry, policy, key) {
		scoped_free char *path = policy_place(policy, entry->name),
				 *text = expand(self->spec, entry->text);
		scoped_json *ours = json_loads(text, 0, NULL), *all = NULL;
		scoped_buffer content = { 0 };
		struct error err;

		if (home_read(self->spec->root, path, &content, SETTINGS_BYTES_MAX) < 0 &&
		    errno != ENOENT)
			continue;
		all = config_format_parse(FORMAT_JSONC, path, &content, &err);
		if (!all) {
			scoped_free char *what = xasprintf("assistant.%s", key_name(key));

			CARRY(self->spec->carried, CARRIED_LEFT_OUT, .what = what, .from = path,
			      .why = err.message, .step = "correct the file");
			continue;
		}
		json_object_update_recursive(all, ours);
		buffer_truncate(&content, 0);
		json_add_line(&content, all);
		write_file(self, path, &content, 0600);
	}
}

/* A file that a mount shows is replaced in the mount's own layer, and only if it had a secret. */
static int merge_excerpt(struct home_builder *self, const struct config_file *file,
			 struct error *err)
{
	struct config_file clean = *file;
	scoped_json *before = NULL, *after = NULL;
	scoped_buffer content = { 0 };
	struct error problem;

	if (file->origin != CONFIG_USER ||
	    (!file->is_changed && plan_shows(&self->spec->layout->plan, file->name)))
		return 0;
	if (home_read(self->spec->root, file->name, &content, SETTINGS_BYTES_MAX) < 0 &&
	    errno != ENOENT)
		error_errno(&problem, "read the jail's %s", file->name);
	else
		before = config_format_parse(FORMAT_JSONC, file->name, &content, &problem);
	if ((!before || home_is_granted(self->spec->root, file->name)) &&
	    plan_shows(&self->spec->layout->plan, file->name))
		return error_set(err,
				 "%s has a secret that cannot be replaced; move it to a variable",
				 file->name);
	if (!before) {
		CARRY(self->spec->carried, CARRIED_LEFT_OUT, .what = "what is set up",
		      .from = file->name, .why = problem.message,
		      .step = "correct the file in the jail");
		return 0;
	}
	buffer_truncate(&content, 0);
	json_add_line(&content, file->root);
	remove_secrets(self, file->name, &content);
	clean.root = config_format_parse(FORMAT_JSON, file->name, &content, &problem);
	after = json_deep_copy(before);
	excerpt_merge(&clean, after, !plan_shows(&self->spec->layout->plan, file->name));
	json_decref(clean.root);
	buffer_truncate(&content, 0);
	json_add_line(&content, after);
	if (!json_equal(before, after))
		write_file(self, file->name, &content, 0600);
	return 0;
}

/* Records the variables that say where a tool's files are, or that an environment is active. */
static void record_marker_variables(const struct home_spec *spec)
{
	policy_foreach(entry, spec->policy, KEY_MOUNTS_MOVED) {
		scoped_free char *place = policy_place(spec->policy, entry->text);
		scoped_free char *name = xstrndup(entry->text, strcspn(entry->text, "/"));
		scoped_free char *why =
			place ? xasprintf("has its files in %s", entry->name) : NULL;

		if (place)
			CARRY(spec->carried, CARRIED_CHANGED,
			      .what = *name == '$' ? name + 1 : place, .why = why);
	}
	policy_foreach(entry, spec->policy, KEY_ENV_MANAGERS) {
		scoped_free char *what = NULL, *step = NULL;

		if (!getenv(entry->name) || !*entry->text)
			continue;
		what = xasprintf("what %.*s has exported", (int)strcspn(entry->text, " "),
				 entry->text);
		step = xasprintf("list the variables under env.pass in a profile, or put '%s' "
				 "before a command in the jail",
				 entry->text);
		CARRY(spec->carried, CARRIED_LEFT_OUT, .what = what, .why = "it may have secrets",
		      .step = step);
	}
}

/* Compares the host's variables with those that the jail really has. */
static void record_dropped_variables(const struct home_spec *spec)
{
	scoped_strlist expected = { 0 };
	scoped_table known = { 0 };

	policy_texts(spec->policy, KEY_ENV_EXPECTED, &expected);
	array_foreach(char *, each, spec->jail->environment.items, spec->jail->environment.count) {
		scoped_free char *name = xstrndup(*each, strcspn(*each, "="));

		table_put(&known, name, *each);
	}
	array_foreach(struct carried_item, item, spec->carried->list.items,
		      spec->carried->list.count)
		table_put(&known, item->what, item);
	for (char **each = environ; *each; each++) {
		scoped_free char *name = xstrndup(*each, strcspn(*each, "="));

		if (!table_has(&known, name) && globs_match(&expected, name) &&
		    *(getenv(name) ?: ""))
			CARRY(spec->carried, CARRIED_LEFT_OUT, .what = name,
			      .why = "the jail gets only the variables that a profile names",
			      .step = known_values_names_a_secret(name)
					      ? "list each secret under credentials in a profile"
					      : "add to env.pass in a profile");
	}
}

int home_populate(const struct home_spec *spec, struct buffer *copies, struct error *err)
{
	struct home_builder self = { spec, .copies = copies };
	int result;

	add_places(&self.hidden, spec->policy, KEY_HIDE);
	copy_all(&self);
	result = secret_sources_list_files(spec->session, self.sources, err);
	add_lines(&self);
	array_foreach(const struct config_file, file, spec->layout->config.files,
		      spec->layout->config.count)
		if (result == 0 && file->excerpted)
			result = merge_excerpt(&self, file, err);
	merge_settings(&self, KEY_ASSISTANT_SETTINGS);
	if (spec->solo)
		merge_settings(&self, KEY_SOLO_SETTINGS);
	record_marker_variables(spec);
	record_dropped_variables(spec);
	strlist_free(&self.hidden);
	for (size_t i = 0; i < ARRAY_SIZE(self.sources); i++)
		strlist_free(&self.sources[i]);
	table_free(&self.copied, NULL);
	return result;
}
