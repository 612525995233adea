#include "core/review/git_settings.h"

#include <fnmatch.h>

#include "core/base/path.h"
#include "core/git/libgit2_init.h"
#include "core/store/places.h"

#define SOURCES_MAX 256

struct carrying {
	struct buffer *out;
	const struct strlist *globs;
};

/* A repository knows which conditional includes apply, and has to outlast its configuration. */
static git_config *open_config(git_repository *repository)
{
	git_config *config = NULL;

	if (!repository || git_repository_config(&config, repository) < 0)
		git_config_open_default(&config);
	return config;
}

static void add_quoted(struct buffer *out, const char *text, size_t length)
{
	buffer_add_byte(out, '"');
	for (const char *end = text + length; text < end; text++)
		if (*text == '\n')
			buffer_add_text(out, "\\n");
		else
			buffer_printf(out, "%s%c", *text == '"' || *text == '\\' ? "\\" : "",
				      *text);
	buffer_add_byte(out, '"');
}

static int carry_entry(const git_config_entry *entry, void *context)
{
	const struct carrying *carrying = context;
	const char *first = strchr(entry->name, '.'), *last = strrchr(entry->name, '.');
	const char *value = entry->value ? entry->value : "true";
	struct buffer *out = carrying->out;
	size_t glob = 0;

	while (glob < carrying->globs->count &&
	       fnmatch(carrying->globs->items[glob], entry->name, FNM_CASEFOLD) != 0)
		glob++;
	/* The repository's own file is there already, but not what it includes. */
	if (glob == carrying->globs->count || !first ||
	    (entry->level == GIT_CONFIG_LEVEL_LOCAL && !entry->include_depth))
		return 0;
	buffer_printf(out, "[%.*s", (int)(first - entry->name), entry->name);
	if (last > first) {
		buffer_add_byte(out, ' ');
		add_quoted(out, first + 1, (size_t)(last - first - 1));
	}
	buffer_printf(out, "]\n\t%s = ", last + 1);
	add_quoted(out, value, strlen(value));
	buffer_add_byte(out, '\n');
	return 0;
}

void git_settings_carry(struct buffer *out, const char *workspace, const struct strlist *globs)
{
	static const git_config_level_t levels[] = { GIT_CONFIG_LEVEL_XDG, GIT_CONFIG_LEVEL_GLOBAL,
						     GIT_CONFIG_LEVEL_LOCAL };
	git_repository *repository = git_open_workspace(workspace);
	git_config *config = open_config(repository);

	for (size_t i = 0; config && i < ARRAY_SIZE(levels); i++) {
		git_config *level = NULL;

		if (git_config_open_level(&level, config, levels[i]) == 0)
			git_config_foreach(level, carry_entry, &(struct carrying){ out, globs });
		git_config_free(level);
	}
	git_config_free(config);
	git_repository_free(repository);
}

char *git_settings_value(const char *workspace, const char *key)
{
	git_repository *repository = git_open_workspace(workspace);
	git_config *config = open_config(repository);
	git_buf found = { 0 };
	/* As a path, so that ~/ is expanded. */
	char *value =
		config && git_config_get_path(&found, config, key) == 0 ? xstrdup(found.ptr) : NULL;

	git_buf_dispose(&found);
	git_config_free(config);
	git_repository_free(repository);
	return value;
}

char *git_settings_ignore_file(const char *workspace)
{
	struct error unused;
	scoped_free char *settings = place_settings(&unused);
	scoped_free char *folder = path_parent(settings ? settings : "/");
	char *named = git_settings_value(workspace, "core.excludesFile");

	return named ? named : path_join(folder, "git/ignore");
}

static void add_source(struct strlist *sources, const char *folder, const char *name)
{
	scoped_free char *path = path_join(*name == '/' ? "" : folder, name);

	if (!strlist_has(sources, path) && sources->count < SOURCES_MAX)
		strlist_add(sources, path);
}

/* libgit2 does not say which file an entry is from, so a relative path is tried beside each. */
static int add_included(const git_config_entry *entry, void *context)
{
	struct strlist *sources = context;
	const char *home = getenv("HOME"), *value = entry->value ? entry->value : "";

	if (text_starts(value, "~/"))
		add_source(sources, home ? home : "", value + 2);
	for (size_t i = text_starts(value, "~/") ? 0 : sources->count; i--;) {
		scoped_free char *folder = path_parent(sources->items[i]);

		if (access(sources->items[i], F_OK) == 0)
			add_source(sources, folder, value);
	}
	return 0;
}

void git_settings_list_sources(struct strlist *sources, const char *workspace)
{
	git_repository *repository = git_open_workspace(workspace);
	git_config *configs[] = { open_config(repository), open_config(NULL) };
	scoped_free char *dot_git = path_join(workspace, ".git");
	const char *home = getenv("HOME"), *xdg = getenv("XDG_CONFIG_HOME");

	add_source(sources, "/etc", "gitconfig");
	add_source(sources, home ? home : "", ".gitconfig");
	add_source(sources,
		   xdg	  ? xdg
		   : home ? home
			  : "",
		   xdg ? "git/config" : ".config/git/config");
	add_source(sources, repository ? git_repository_commondir(repository) : dot_git, "config");
	for (size_t i = 0; i < ARRAY_SIZE(configs); i++) {
		git_config *config = configs[i];

		if (config)
			git_config_foreach_match(config, "^include(if\\..*)?\\.path$", add_included,
						 sources);
		git_config_free(config);
	}
	/* These decide which repository it is, and which conditions hold. */
	strlist_add(sources, dot_git);
	strlist_adopt(sources,
		      path_join(repository ? git_repository_path(repository) : dot_git, "HEAD"));
	git_repository_free(repository);
}
