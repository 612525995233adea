#include "core/setup/originals.h"

#include "core/net/ssh_config.h"
#include "core/sandbox/planner.h"
#include "core/secrets/scrub.h"
#include "core/setup/tool_secrets.h"
#include "core/util/file.h"
#include "core/util/path.h"

#define FILE_BYTES_MAX (16 << 20)
#define COPY_DEPTH_MAX 8
#define COPY_FILES_MAX 5000
#define GIT_FILES_MAX 64

/* What becomes of a file that a mount shows. One that none shows is hidden from later grants. */
enum original_kind {
	ORIGINAL_LOGIN,	   /* It is hidden. */
	ORIGINAL_TEXT,	   /* It is hidden if the scanner finds a secret. */
	ORIGINAL_SETTINGS, /* The same, and also if it has a setting about logging in. */
	ORIGINAL_GIT,	   /* It is shown without its secrets. */
	ORIGINAL_REGISTRY, /* registry_setup() has dealt with it. */
};

struct originals {
	struct layout *layout;
	const struct policy *policy;
	struct strlist git_files;
	size_t copies;
};

/* Logins that no profile names, because the jail never gets a copy. */
static const char *const login_files[] = {
	"~/.git-credentials",
	"~/.config/git/credentials",
	"~/.config/gh/hosts.yml",
	"$GH_CONFIG_DIR/hosts.yml",
};
static const char *const git_files[] = {
	"/etc/gitconfig", "$GIT_CONFIG_SYSTEM",	  "$GIT_CONFIG_GLOBAL",
	"~/.gitconfig",	  "~/.config/git/config",
};

/* Returns whether the settings had a login. */
static bool remove_logins(struct buffer *clean, struct buffer *text)
{
	if (text->length && text->data[text->length - 1] != '\n')
		buffer_add_byte(text, '\n');
	scrub_settings(clean, buffer_text(text));
	return !text_equal(buffer_text(clean), buffer_text(text));
}

/* Returns false if the file has to be hidden. */
static bool make_safe(const struct originals *self, const char *real, enum original_kind kind)
{
	struct config *config = &self->layout->config;
	scoped_buffer text = { 0 }, clean = { 0 };
	bool had_login, has_secret;

	if (kind == ORIGINAL_REGISTRY || access(real, R_OK) < 0)
		return true;
	if (kind == ORIGINAL_LOGIN || file_read(AT_FDCWD, real, &text, FILE_BYTES_MAX) < 0)
		return false;
	had_login = kind != ORIGINAL_TEXT && remove_logins(&clean, &text);
	/* Every start comes here for /etc/gitconfig, and loading the scanner takes milliseconds. */
	has_secret = !(kind == ORIGINAL_GIT && tool_secrets_is_clean(config, real)) &&
		     config_has_secret(config, buffer_text(&text));
	if (!has_secret && !had_login)
		return true;
	if (kind != ORIGINAL_GIT || (has_secret && !config->scanner))
		return false;
	if (has_secret)
		scrub_secrets(config->scanner, &clean);
	plan_withhold(&self->layout->plan, real, xstrdup(buffer_text(&clean)));
	return true;
}

static void withhold(const struct originals *self, const char *source, enum original_kind kind)
{
	struct layout *layout = self->layout;
	scoped_free char *real = NULL;
	struct stat status;

	if (stat(source, &status) < 0 || !S_ISREG(status.st_mode))
		return;
	real = realpath(source, NULL);
	if (!real || path_beneath(real, layout->plan.places.workspace) ||
	    strlist_has(&layout->chosen, real) || plan_overrides(&layout->plan, real))
		return;
	if (!plan_shows(&layout->plan, real)) {
		plan_withhold(&layout->plan, real, NULL);
	} else if (!make_safe(self, real, kind)) {
		plan_withhold(&layout->plan, real, NULL);
		/* In a part it becomes one of the hidden files, unless git tracks it. */
		if (!plan_directory_at(&layout->plan, real))
			CARRY(&layout->carried, CARRIED_LEFT_OUT, .what = real,
			      .why = "secrets stay outside", .step = STEP_GRANT);
	}
}

/* Returns the host's path for a path as a profile spells it, to free, or NULL. */
static char *locate(const struct originals *self, const char *place)
{
	scoped_free char *path = policy_place(self->policy, place);

	return path ? config_host_path(self->policy, path) : NULL;
}

/* Returns the value of a line `path = VALUE`, which may follow a section's name, or NULL. */
static char *included_path(const char *line)
{
	struct buffer path = { 0 };
	bool is_quoted = false;
	size_t length = 0;

	line += strspn(line, " \t");
	if (*line == '[' && strchr(line, ']'))
		line = strrchr(line, ']') + 1;
	line += strspn(line, " \t");
	if (strncasecmp(line, "path", 4) != 0 || line[4 + strspn(line + 4, " \t")] != '=')
		return NULL;
	line = strchr(line, '=') + 1;
	for (line += strspn(line, " \t"); *line && (is_quoted || !strchr("#;", *line)); line++) {
		if (*line == '"') {
			is_quoted = !is_quoted;
			continue;
		}
		line += *line == '\\' && line[1];
		buffer_add_byte(&path, *line);
		if (is_quoted || !strchr(" \t\r", *line))
			length = path.length;
	}
	buffer_truncate(&path, length);
	return buffer_take(&path);
}

/* Git would list only the includes whose condition holds, and the others have secrets too. */
static void withhold_git_file(struct originals *self, const char *path)
{
	scoped_free char *directory = path_parent(path);
	scoped_buffer text = { 0 };
	scoped_strlist lines = { 0 };
	struct stat status;

	if (stat(path, &status) < 0 || !S_ISREG(status.st_mode) ||
	    strlist_has(&self->git_files, path) || self->git_files.count >= GIT_FILES_MAX)
		return;
	strlist_add(&self->git_files, path);
	withhold(self, path, ORIGINAL_GIT);
	file_read(AT_FDCWD, path, &text, FILE_BYTES_MAX);
	strlist_split(&lines, buffer_text(&text), "\n");
	for (size_t i = 0; i < lines.count; i++) {
		scoped_free char *value = included_path(lines.items[i]), *included = NULL;

		if (!value)
			continue;
		included = text_starts(value, "~/")
				   ? path_join(self->policy->home, value + 2)
				   : path_join(*value == '/' ? "" : directory, value);
		withhold_git_file(self, included);
	}
}

static void withhold_ssh_keys(const struct originals *self)
{
	scoped_free char *usual = path_join(self->policy->home, ".ssh/*");
	scoped_ssh_config config = { 0 };
	scoped_strlist paths = { 0 };

	ssh_config_list_files(usual, &paths);
	ssh_config_load(&config, self->policy->home);
	array_foreach(const struct ssh_setting, setting, config.items, config.count) {
		scoped_free char *glob = NULL;

		if (!ssh_setting_is(setting, "IdentityFile"))
			continue;
		glob = ssh_config_expand(&config, setting->words.items[0]);
		if (*glob == '/')
			ssh_config_list_files(glob, &paths);
	}
	for (size_t i = 0; i < paths.count; i++) {
		const char *name = path_base(paths.items[i]);

		if (!text_ends(name, ".pub") && !text_starts(name, "known_hosts") &&
		    !text_equal(name, "config"))
			withhold(self, paths.items[i], ORIGINAL_TEXT);
	}
}

/*
 * Few of the files under mounts.copy have a secret, so they are read only if a mount shows them. A
 * later grant finds the others in the session's list of sources.
 */
static void withhold_copied(struct originals *self, const char *source, enum original_kind kind,
			    int depth)
{
	scoped_fd int dir = open(source, O_PATH | O_DIRECTORY | O_CLOEXEC);
	scoped_free char *real = dir < 0 && errno == ENOTDIR ? realpath(source, NULL) : NULL;
	scoped_strlist names = { 0 };

	if (real && (kind != ORIGINAL_TEXT || plan_shows(&self->layout->plan, real)))
		withhold(self, real, kind);
	if (dir >= 0 && depth < COPY_DEPTH_MAX)
		file_list(dir, "", &names);
	for (size_t i = 0; i < names.count && ++self->copies <= COPY_FILES_MAX; i++) {
		scoped_free char *inner = path_join(source, names.items[i]);

		if (!text_equal(names.items[i], ".git"))
			withhold_copied(self, inner, kind, depth + 1);
	}
}

static void withhold_place(const struct originals *self, const char *place)
{
	scoped_free char *source = place ? locate(self, place) : NULL;

	if (source)
		withhold(self, source, ORIGINAL_LOGIN);
}

static void withhold_logins(const struct originals *self)
{
	scoped(gateway_keys_free) struct gateway_keys keys = policy_gateway_keys(self->policy);

	for (size_t i = 0; i < ARRAY_SIZE(login_files); i++)
		withhold_place(self, login_files[i]);
	policy_foreach(entry, self->policy, KEY_KEEP)
		if (!text_ends(entry->text, "/"))
			withhold_place(self, entry->text);
	for (size_t i = 0; i < keys.credential_count; i++)
		withhold_place(self, keys.credentials[i].file);
}

/* A file that the jail reads from a mount is no copy, or is replaced in that mount's own layer. */
static void withhold_assistant_files(const struct originals *self)
{
	const struct layout *layout = self->layout;

	array_foreach(const struct config_file, file, layout->config.files, layout->config.count) {
		const bool is_secret =
			file->is_changed || file->excerpted || file->format == FORMAT_DOTENV;
		scoped_free char *source = NULL;

		if (file->origin != CONFIG_USER || plan_shows(&layout->plan, file->name) ||
		    (!is_secret && file->format == FORMAT_MARKDOWN))
			continue;
		source = config_host_path(self->policy, file->name);
		withhold(self, source, is_secret ? ORIGINAL_LOGIN : ORIGINAL_TEXT);
	}
}

void originals_withhold(struct layout *layout, const struct policy *policy)
{
	struct originals self = { layout, .policy = policy };

	array_foreach(const struct edited_settings, each, layout->settings,
		      layout->settings_count) {
		scoped_free char *source = config_host_path(policy, each->path);

		withhold(&self, source, ORIGINAL_REGISTRY);
	}
	withhold_logins(&self);
	withhold_assistant_files(&self);
	withhold_ssh_keys(&self);
	for (size_t i = 0; i < ARRAY_SIZE(git_files); i++) {
		scoped_free char *source = locate(&self, git_files[i]);

		if (source)
			withhold_git_file(&self, source);
	}
	policy_foreach(entry, policy, KEY_ANY) {
		const bool scrubs = entry->key == KEY_SCRUB;
		scoped_free char *source =
			scrubs || entry->key == KEY_COPY ? locate(&self, entry->text) : NULL;

		if (source)
			withhold_copied(&self, source, scrubs ? ORIGINAL_SETTINGS : ORIGINAL_TEXT,
					0);
	}
	for (size_t i = 0; i < layout->copies.count; i++) {
		const char *path = layout->copies.items[i];

		if (!plan_shows(&layout->plan, path))
			withhold_copied(&self, table_get(&layout->sources, path) ?: path,
					ORIGINAL_TEXT, 0);
	}
	strlist_free(&self.git_files);
}
