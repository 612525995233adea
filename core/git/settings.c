#include "core/git/settings.h"

#include <fnmatch.h>
#include <stdio.h>
#include <strings.h>

#include "core/store/directories.h"
#include "core/util/path.h"

struct git_setting {
	const char *scope, *origin, *value;
	char key[512];
};

int git_settings_start(struct repo_process *process, const char *workspace, struct error *err)
{
	scoped_repo repo = repo_on_host(workspace ? workspace : "/", "");

	/* It only reads, so it can skip the read-only mounts, which need user namespaces. */
	repo.is_writable = true;
	return repo_start(process, &repo,
			  GIT("config", "--list", "-z", "--show-scope", "--show-origin"), -1, -1,
			  err);
}

int git_settings_load(struct git_settings *settings, const char *workspace, struct error *err)
{
	struct repo_process process;

	if (!repo_exec_path())
		return 0;
	return git_settings_start(&process, workspace, err) < 0
		       ? -1
		       : repo_finish(&process, &settings->listing, err);
}

static bool next_setting(const struct git_settings *settings, size_t *at, struct git_setting *out)
{
	struct buffer listing = settings->listing;
	const char *entry;
	size_t length;

	out->scope = repo_next_field(&listing, at, '\0');
	out->origin = repo_next_field(&listing, at, '\0');
	if (!(entry = repo_next_field(&listing, at, '\0')))
		return false;
	length = strcspn(entry, "\n");
	snprintf(out->key, sizeof(out->key), "%.*s", (int)length, entry);
	out->value = entry[length] ? entry + length + 1 : "true";
	return true;
}

static bool is_of_repository(const struct git_setting *setting)
{
	return text_equal(setting->scope, "local") || text_equal(setting->scope, "worktree");
}

static char *find(const struct git_settings *settings, const char *key, bool is_local)
{
	const char *value = NULL, *home = getenv("HOME");
	struct git_setting setting;

	for (size_t at = 0; next_setting(settings, &at, &setting);)
		if (strcasecmp(setting.key, key) == 0 && (is_local || !is_of_repository(&setting)))
			value = setting.value;
	return value && home && text_starts(value, "~/") ? path_join(home, value + 2)
							 : xstrdup_or_null(value);
}

char *git_settings_get(const struct git_settings *settings, const char *key)
{
	return find(settings, key, true);
}

char *git_settings_ignore_file(const struct git_settings *settings, bool is_local)
{
	struct error unused;
	scoped_free char *ours = directory_settings(&unused);
	scoped_free char *directory = path_parent(ours ? ours : "/");
	char *named = find(settings, "core.excludesFile", is_local);

	return named ? named : path_join(directory, "git/ignore");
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

/* The jail already sees the system's and the repository's config files, but not their includes. */
static bool is_carried(const struct git_setting *setting, const struct strlist *globs)
{
	bool is_wanted = false;

	for (size_t i = 0; i < globs->count; i++)
		is_wanted |= fnmatch(globs->items[i], setting->key, FNM_CASEFOLD) == 0;
	return is_wanted && (text_equal(setting->scope, "global") ||
			     (is_of_repository(setting) && !text_ends(setting->origin, "/config") &&
			      !text_ends(setting->origin, "/config.worktree")));
}

void git_settings_add(struct buffer *out, const char *key, const char *value)
{
	const char *first = strchr(key, '.'), *last = strrchr(key, '.');

	if (!first)
		return;
	buffer_printf(out, "[%.*s", (int)(first - key), key);
	if (last > first) {
		buffer_add_byte(out, ' ');
		add_quoted(out, first + 1, (size_t)(last - first - 1));
	}
	buffer_printf(out, "]\n\t%s = ", last + 1);
	add_quoted(out, value, strlen(value));
	buffer_add_byte(out, '\n');
}

void git_settings_carry(struct buffer *out, const struct git_settings *settings,
			const struct strlist *globs)
{
	struct git_setting setting;

	for (size_t at = 0; next_setting(settings, &at, &setting);)
		if (is_carried(&setting, globs))
			git_settings_add(out, setting.key, setting.value);
}

void git_settings_list_files(struct strlist *out, const struct git_settings *settings)
{
	struct git_setting setting;

	for (size_t at = 0; next_setting(settings, &at, &setting);)
		if (text_starts(setting.origin, "file:"))
			strlist_add_once(out, setting.origin + strlen("file:"));
}

void git_settings_free(struct git_settings *settings)
{
	buffer_free(&settings->listing);
}

char *git_settings_value(const char *workspace, const char *key)
{
	scoped_git_settings settings = { 0 };
	struct error unused;

	git_settings_load(&settings, workspace, &unused);
	return git_settings_get(&settings, key);
}
