#include "core/net/ssh_config.h"

#include <glob.h>
#include <strings.h>

#include "core/util/file.h"
#include "core/util/path.h"

#define BLANKS " \t\r"
#define FILES_MAX 1000

static void split_words(struct strlist *words, const char *at)
{
	while (*(at += strspn(at, BLANKS)) && *at != '#') {
		struct buffer word = { 0 };

		for (char quote = 0; *at && (quote || !is_one_of(*at, BLANKS)); at++) {
			if (*at == '\\' && is_one_of(at[1], "\\\"' "))
				buffer_add_byte(&word, *++at);
			else if (*at == quote)
				quote = 0;
			else if (!quote && is_one_of(*at, "\"'"))
				quote = *at;
			else
				buffer_add_byte(&word, *at);
		}
		strlist_adopt(words, buffer_take(&word));
	}
}

bool ssh_setting_is(const struct ssh_setting *setting, const char *keyword)
{
	return strcasecmp(setting->keyword, keyword) == 0;
}

char *ssh_config_expand(const struct ssh_config *config, const char *path)
{
	struct buffer out = { 0 };

	for (const char *at = path; *at; at++) {
		if ((at == path && text_starts(at, "~/")) || text_starts(at, "%d")) {
			buffer_add_text(&out, config->home);
			at += *at == '%';
		} else if (*at == '%' && at[1]) {
			buffer_add_byte(&out, *++at == '%' ? '%' : '*');
		} else if (text_starts(at, "${") && strchr(at, '}')) {
			scoped_free char *name = xstrndup(at + 2, strcspn(at + 2, "}"));

			buffer_add_text(&out, getenv(name) ?: "");
			at = strchr(at, '}');
		} else {
			buffer_add_byte(&out, *at);
		}
	}
	return buffer_take(&out);
}

void ssh_config_list_files(const char *pattern, struct strlist *paths)
{
	glob_t found = { 0 };
	struct stat status;

	if (*pattern != '/')
		return;
	glob(pattern, GLOB_NOCHECK, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++)
		if (stat(found.gl_pathv[i], &status) == 0 && S_ISREG(status.st_mode))
			strlist_add_once(paths, found.gl_pathv[i]);
	globfree(&found);
}

static void add_setting(struct ssh_config *config, struct ssh_setting given)
{
	struct ssh_setting *setting = array_push(config->items, config->count);

	*setting = (struct ssh_setting){ xstrdup(given.file), given.depth, xstrdup(given.keyword),
					 .value = xstrdup(given.value) };
	strlist_extend(&setting->words, &given.words);
}

static void list_included(const struct ssh_config *config, const struct strlist *words,
			  struct strlist *paths)
{
	for (size_t i = 0; i < words->count; i++) {
		scoped_free char *given = ssh_config_expand(config, words->items[i]);
		scoped_free char *in_ssh = xasprintf("%s/.ssh/%s", config->home, given);

		ssh_config_list_files(*given == '/' ? given : in_ssh, paths);
	}
}

static void read_file(struct ssh_config *config, char *path, int depth, size_t *file_count)
{
	scoped_buffer text = { 0 };
	scoped_strlist lines = { 0 };

	if (++*file_count > FILES_MAX || file_read(AT_FDCWD, path, &text, SSH_FILE_BYTES_MAX) < 0)
		return;
	strlist_split(&lines, buffer_text(&text), "\r\n");
	for (size_t i = 0; i < lines.count; i++) {
		char *start = lines.items[i] + strspn(lines.items[i], BLANKS);
		char *end = start + strcspn(start, BLANKS "=");
		struct ssh_setting setting = { path, depth, start,
					       .value = end + strspn(end, BLANKS "=") };
		scoped_strlist words = { 0 }, included = { 0 };

		split_words(&words, setting.value);
		if (*start == '#' || end == start || !words.count)
			continue;
		*end = '\0';
		setting.words = words;
		if (!ssh_setting_is(&setting, "Include"))
			add_setting(config, setting);
		else if (depth < SSH_INCLUDE_DEPTH_MAX)
			list_included(config, &words, &included);
		for (size_t j = 0; j < included.count; j++) {
			setting.words = (struct strlist){ &included.items[j], 1 };
			add_setting(config, setting);
			read_file(config, included.items[j], depth + 1, file_count);
		}
	}
}

void ssh_config_load(struct ssh_config *config, const char *home)
{
	scoped_free char *path = path_join(home, ".ssh/config");
	size_t file_count = 0;

	*config = (struct ssh_config){ .home = home };
	read_file(config, path, 0, &file_count);
}

void ssh_config_free(struct ssh_config *config)
{
	array_foreach(struct ssh_setting, setting, config->items, config->count) {
		free(setting->file);
		free(setting->keyword);
		free(setting->value);
		strlist_free(&setting->words);
	}
	free(config->items);
}

static void list_expanded(const struct ssh_config *config, const char *path, struct strlist *paths)
{
	scoped_free char *pattern = ssh_config_expand(config, path);

	ssh_config_list_files(pattern, paths);
}

void ssh_config_list_known_hosts(const struct ssh_config *config, struct strlist *paths)
{
	list_expanded(config, "~/.ssh/known_hosts", paths);
	list_expanded(config, "~/.ssh/known_hosts2", paths);
	array_foreach(const struct ssh_setting, setting, config->items, config->count)
		if (ssh_setting_is(setting, "UserKnownHostsFile") ||
		    ssh_setting_is(setting, "GlobalKnownHostsFile"))
			for (size_t i = 0; i < setting->words.count; i++)
				list_expanded(config, setting->words.items[i], paths);
}

bool ssh_config_has_keys(const char *home)
{
	const struct ssh_config config = { .home = home };
	scoped_strlist keys = { 0 };

	list_expanded(&config, "~/.ssh/*.pub", &keys);
	list_expanded(&config, "~/.ssh/id_*", &keys);
	return keys.count > 0;
}

static void add_socket(struct strlist *paths, const char *path)
{
	struct stat status;

	if (path && *path == '/' && stat(path, &status) == 0 && S_ISSOCK(status.st_mode))
		strlist_add_once(paths, path);
}

void ssh_config_list_agents(const struct ssh_config *config, struct strlist *paths)
{
	array_foreach(const struct ssh_setting, setting, config->items, config->count) {
		scoped_free char *path = NULL;

		if (!ssh_setting_is(setting, "IdentityAgent"))
			continue;
		path = ssh_config_expand(config, setting->words.items[0]);
		add_socket(paths, *path == '$' ? getenv(path + 1) : path);
	}
	add_socket(paths, getenv("SSH_AUTH_SOCK"));
}
