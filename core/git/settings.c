#include "core/git/settings.h"

#include <stdio.h>
#include <strings.h>

#include "core/store/directories.h"
#include "core/util/path.h"

#define LIST "config", "--list", "-z", "--show-scope", "--show-origin"

static struct repo open_repo(const char *workspace)
{
	struct repo repo = repo_on_host(workspace ? workspace : "/", "");

	/* It only reads, so it can skip the read-only mounts, which need user namespaces. */
	repo.is_writable = true;
	/* A `gitdir:` condition also matches the path by which the user's shell came here. */
	if (getenv("PWD"))
		strlist_adopt(&repo.variables, xasprintf("PWD=%s", getenv("PWD")));
	return repo;
}

int git_settings_start(struct repo_process *process, const char *workspace, struct error *err)
{
	scoped_repo repo = open_repo(workspace);

	return repo_start(process, &repo, GIT(LIST), -1, -1, err);
}

int git_settings_load_file(struct git_settings *settings, const char *workspace, const char *path,
			   struct error *err)
{
	scoped_repo repo = open_repo(workspace);
	struct repo_process process;

	return repo_start(&process, &repo, GIT(LIST, "--includes", "--file", path), -1, -1, err) < 0
		       ? -1
		       : repo_finish(&process, &settings->listing, err);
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

bool git_settings_next(const struct git_settings *settings, size_t *at, struct git_setting *out)
{
	struct buffer listing = settings->listing;
	const char *entry;
	size_t length;

	out->scope = repo_next_field(&listing, at, '\0');
	out->origin = repo_next_field(&listing, at, '\0');
	if (!(entry = repo_next_field(&listing, at, '\0')))
		return false;
	length = strcspn(entry, "\n");
	/* Part of a long URL could be part of a token, so only the section is kept. */
	snprintf(out->key, sizeof(out->key), "%.*s",
		 (int)(length < sizeof(out->key) ? length : strcspn(entry, ".")), entry);
	out->value = entry[length] ? entry + length + 1 : "true";
	return true;
}

bool git_setting_is_of_repository(const struct git_setting *setting)
{
	return text_equal(setting->scope, "local") || text_equal(setting->scope, "worktree");
}

const char *git_setting_file(const struct git_setting *setting)
{
	return setting->origin + (text_starts(setting->origin, "file:") ? strlen("file:") : 0);
}

char *git_setting_name(const struct git_setting *setting)
{
	const char *key = setting->key;

	return strpbrk(key, "/@") && strchr(key, '.')
		       ? xasprintf("%.*s.*%s", (int)strcspn(key, "."), key, strrchr(key, '.'))
		       : xstrdup(key);
}

static char *find(const struct git_settings *settings, const char *key, bool is_local)
{
	const char *value = NULL, *home = getenv("HOME");
	struct git_setting setting;

	for (size_t at = 0; git_settings_next(settings, &at, &setting);)
		if (strcasecmp(setting.key, key) == 0 &&
		    (is_local || !git_setting_is_of_repository(&setting)))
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

void git_settings_list_files(struct strlist *out, const struct git_settings *settings)
{
	struct git_setting setting;

	for (size_t at = 0; git_settings_next(settings, &at, &setting);)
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
