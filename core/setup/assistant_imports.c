#include "core/setup/assistant_imports.h"

#include <ctype.h>

#include "core/sandbox/planner.h"
#include "core/setup/project_grant.h"
#include "core/util/file.h"
#include "core/util/path.h"

#define DEPTH_MAX 5 /* The assistants stop there too. */
#define FILES_MAX 256
#define FILE_BYTES_MAX (1 << 20)

struct importer {
	struct layout *layout;
	struct table seen;
};

/* A file that imports others. */
struct importing {
	const char *path;   /* In the jail. */
	const char *source; /* On the host. */
	bool is_project;    /* Its author is not trusted. */
	int depth;
};

static void read_imports(struct importer *, struct importing);

/* Anything else may be a settings file, whose secrets the scanner does not know. */
static bool is_prose(const char *path)
{
	static const char *const markup[] = { ".md", ".mdx", ".mdc", ".markdown", ".rst", NULL };

	return text_ends_any(path, markup) ||
	       (text_ends(path, ".txt") && !config_is_named_like_secrets(path_base(path)));
}

/* Whether the jail gets the file for another reason. */
static bool is_there(const struct importer *self, const char *path, const char *real)
{
	const struct layout *layout = self->layout;

	policy_foreach(entry, layout->config.policy, KEY_COPY) {
		scoped_free char *copied = policy_place(layout->config.policy, entry->text);

		if (path_beneath(path, copied))
			return true;
	}
	return table_has(&layout->sources, path) ||
	       (plan_shows(&layout->plan, path) && plan_shows(&layout->plan, real));
}

/* Only the home directory can have copies, so a file elsewhere is mounted. */
static int bring(const struct importer *self, const char *path, const char *real, struct error *err)
{
	struct layout *layout = self->layout;
	scoped_buffer text = { 0 };

	if (path_beneath(path, layout->config.policy->home)) {
		strlist_add(&layout->copies, path);
		free(table_put(&layout->sources, path, xstrdup(real)));
		return 0;
	}
	if (file_read(AT_FDCWD, real, &text, FILE_BYTES_MAX) < 0)
		return error_errno(err, "read %s", real);
	return config_has_secret(&layout->config, buffer_text(&text))
		       ? error_set(err, "it has a secret")
		       : grants_add(&layout->plan, MOUNT_READ, path, err);
}

/* Returns the reason for leaving the file out, or NULL. */
static const char *refusal_of(const struct importer *self, const struct importing *by,
			      const char *real, bool is_named)
{
	const struct config *config = &self->layout->config;

	if (by->is_project &&
	    !(path_beneath(real, config->workspace) && !path_beneath(by->path, config->workspace)))
		return "a repository cannot grant your files";
	if (plan_hides(config->plan, real))
		return "it is hidden from the jail";
	if (!is_prose(real) && (!is_named || config_is_named_like_secrets(path_base(real))))
		return "it is not a document, and may have secrets";
	return self->seen.count > FILES_MAX ? "the limit is 256 imports" : NULL;
}

static void import_file(struct importer *self, const struct importing *by, const char *path,
			const char *source, bool is_named)
{
	struct config *config = &self->layout->config;
	scoped_free char *real = realpath(source, NULL);
	struct stat status;
	struct error err;

	if (!real || stat(real, &status) < 0)
		return;
	if (S_ISDIR(status.st_mode) && is_named && !by->is_project)
		project_grant(config, &self->layout->plan, source, by->source);
	if (!S_ISREG(status.st_mode))
		return;
	if (!is_there(self, path, real)) {
		const char *why = refusal_of(self, by, real, is_named);

		if (why || bring(self, path, real, &err) < 0) {
			CARRY(config->carried, CARRIED_LEFT_OUT, .what = source, .from = by->source,
			      .why = why ?: err.message, .step = STEP_GRANT);
			return;
		}
	}
	if (is_prose(real))
		read_imports(self,
			     (struct importing){ path, source, by->is_project, by->depth + 1 });
}

static char *beside(const char *file, const char *name)
{
	scoped_free char *directory = path_parent(file), *path = path_join(directory, name);

	return path_normalise(path);
}

/* A name is relative to the file, or to what the file links to, as in a repository of dotfiles. */
static void import_name(struct importer *self, const struct importing *by, const char *name,
			bool is_named)
{
	const struct policy *policy = self->layout->config.policy;
	bool is_relative = *name != '/' && !text_starts(name, "~/");
	scoped_free char *path = is_relative ? beside(by->path, name) : policy_place(policy, name);
	scoped_free char *source = is_relative ? beside(by->source, name) : xstrdup(path);
	scoped_free char *real = is_relative ? realpath(by->source, NULL) : NULL;
	scoped_strlist matches = { 0 };

	if (is_named && strchr(name, '*'))
		config_glob(policy, path, &matches);
	for (size_t i = 0; i < matches.count; i++) {
		scoped_free char *match = config_host_path(policy, matches.items[i]);

		import_file(self, by, matches.items[i], match, true);
	}
	if (access(source, F_OK) < 0) {
		free(source);
		source = real ? beside(real, name) : config_host_path(policy, path);
	}
	import_file(self, by, path, source, is_named);
}

/* `at` follows the @. A space in the name is escaped, and a sentence may end after it. */
static void import_word(struct importer *self, const struct importing *by, const char *at)
{
	scoped_buffer name = { 0 };

	for (; *at && !isspace((unsigned char)*at) && *at != '#' && name.length < PATH_MAX; at++) {
		at += text_starts(at, "\\ ");
		buffer_add_byte(&name, *at);
	}
	while (name.length && strchr(".,;:!?)", name.data[name.length - 1]))
		buffer_truncate(&name, name.length - 1);
	if (name.length)
		import_name(self, by, name.data, false);
}

/* An @ in a block or span of code imports nothing. */
static void read_imports(struct importer *self, struct importing file)
{
	scoped_free char *real = realpath(file.source, NULL);
	scoped_buffer text = { 0 };
	scoped_strlist lines = { 0 };
	bool in_block = false;
	struct stat status;

	if (!real || file.depth >= DEPTH_MAX || self->seen.count > FILES_MAX ||
	    stat(real, &status) < 0 || !S_ISREG(status.st_mode) ||
	    table_put(&self->seen, file.path, self))
		return;
	file.is_project |= path_beneath(real, self->layout->config.workspace) != NULL;
	file_read(AT_FDCWD, real, &text, FILE_BYTES_MAX);
	strlist_split(&lines, buffer_text(&text), "\r\n");
	for (size_t i = 0; i < lines.count; i++) {
		const char *line = lines.items[i] + strspn(lines.items[i], " \t");
		bool in_span = false;

		in_block ^= text_starts(line, "```") || text_starts(line, "~~~");
		for (const char *at = line; !in_block && *at; at++) {
			in_span ^= *at == '`';
			if (*at == '@' && !in_span &&
			    (at == line || isspace((unsigned char)at[-1])))
				import_word(self, &file, at + 1);
		}
	}
}

/* The setting is a path, or text in which {file:PATH} stands for a file's content. */
static void import_setting(struct importer *self, const struct setting *setting)
{
	const struct config_file *file = setting->file;
	scoped_free char *source = config_host_path(self->layout->config.policy, file->name);
	scoped_free char *inner = config_substitution(setting->text, "{file:");
	const struct importing by = { file->name, source,
				      .is_project = file->origin == CONFIG_PROJECT };

	if (*file->name == '/' && *setting->text)
		import_name(self, &by, inner ?: setting->text, true);
}

/* A plugin in a mounted directory is often a symlink to the place where it is developed. */
static void follow_plugin(struct layout *layout, const struct config_file *file)
{
	scoped_free char *source = config_host_path(layout->config.policy, file->name);
	scoped_free char *directory = path_parent(source), *real = realpath(directory, NULL);

	if (real && file->origin == CONFIG_USER && plan_shows(&layout->plan, file->name))
		project_grant(&layout->config, &layout->plan, real, source);
}

/* An enclosing repository, or another user, may have written the file. */
static void carry_parent_file(struct importer *self, const char *directory, const char *name,
			      bool is_in_repository)
{
	scoped_free char *path = path_join(directory, name), *real = NULL;
	struct importing file = { path, path, .is_project = is_in_repository };
	const char *why = NULL;
	struct stat link, status;
	struct error err;

	if (lstat(path, &link) < 0 || stat(path, &status) < 0 || !S_ISREG(status.st_mode))
		return;
	real = realpath(path, NULL);
	if (!real)
		return;
	file.is_project |= link.st_uid != getuid();
	if (!is_there(self, path, real)) {
		if (plan_hides(&self->layout->plan, real))
			why = "it is hidden from the jail";
		else if (file.is_project && !path_beneath(real, directory))
			why = "a repository cannot grant your files";
		else if (!is_prose(real) && !text_ends(real, name + (*name == '.')))
			why = "it is not a document, and may have secrets";
		else if (bring(self, path, real, &err) < 0)
			why = err.message;
	}
	if (why)
		CARRY(&self->layout->carried, CARRIED_LEFT_OUT, .what = path, .why = why,
		      .step = STEP_GRANT);
	else if (is_prose(path))
		read_imports(self, file);
}

static void carry_parent_files(struct importer *self)
{
	const struct config *config = &self->layout->config;
	scoped_strlist names = { 0 };
	bool is_in_repository = false;

	policy_texts(config->policy, KEY_PARENTS, &names);
	for (const char *end = config->workspace; (end = strchr(end + 1, '/'));) {
		scoped_free char *directory =
			xstrndup(config->workspace, (size_t)(end - config->workspace));
		scoped_free char *git = path_join(directory, ".git");

		/* A repository at the home directory holds the user's own dotfiles. */
		is_in_repository |=
			!path_beneath(config->policy->home, directory) && access(git, F_OK) == 0;
		for (size_t i = 0; i < names.count; i++)
			carry_parent_file(self, directory, names.items[i], is_in_repository);
	}
}

void imports_carry(struct layout *layout)
{
	struct config *config = &layout->config;
	struct importer self = { .layout = layout };
	scoped_setting_list named = { 0 };

	array_foreach(const struct config_file, file, config->files, config->count)
		if (file->excerpted)
			follow_plugin(layout, file);
	policy_foreach(entry, config->policy, KEY_NAMED_FILES)
		config_find(config, entry->text, NULL, &named);
	for (size_t i = 0; i < named.count; i++)
		import_setting(&self, &named.items[i]);
	policy_foreach(entry, config->policy, KEY_IMPORTS) {
		scoped_strlist paths = { 0 };

		config_locate(config, entry->text, &paths);
		for (size_t i = 0; i < paths.count; i++) {
			const char *path = paths.items[i];
			scoped_free char *source = config_host_path(config->policy, path);

			read_imports(&self, (struct importing){ path, source,
								.is_project = path_beneath(
									path, config->workspace) });
		}
	}
	carry_parent_files(&self);
	table_free(&self.seen, NULL);
}
