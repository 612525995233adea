#include "core/setup/assistant_scripts.h"

#include <ctype.h>

#include "core/sandbox/planner.h"
#include "core/setup/project_grant.h"
#include "core/util/file.h"
#include "core/util/path.h"
#include "core/util/process.h"

#define SCRIPT_BYTES_MAX (4 << 20)
#define DEPTH_MAX 3
#define SCRIPTS_MAX 256

static void report(const struct script_finder *self, const char *what, const char *why,
		   const char *step)
{
	scoped_free char *from =
		xasprintf("%s of %s", self->setting->name, self->setting->file->name);

	CARRY(self->config->carried, CARRIED_LEFT_OUT, .what = what, .from = self->server ?: from,
	      .why = why, .step = step);
}

static bool has_script_name(const char *path)
{
	static const char *const extensions[] = { ".sh",  ".bash", ".zsh", ".fish", ".py",  ".js",
						  ".mjs", ".cjs",  ".ts",  ".mts",  ".rb",  ".pl",
						  ".php", ".lua",  ".awk", ".jq",   ".ps1", NULL };

	return text_index(extensions, strrchr(path_base(path), '.')) >= 0;
}

/* The execute bits are ignored, because on some file systems every file has them. */
bool scripts_is_script(const char *path)
{
	scoped_fd int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	char start[5] = "";
	struct stat status;

	return fd >= 0 && fstat(fd, &status) == 0 && S_ISREG(status.st_mode) &&
	       read(fd, start, 4) >= 0 &&
	       (has_script_name(path) || text_starts(start, "#!") || text_equal(start, "\177ELF"));
}

static bool mentions(const char *text, const char *name)
{
	const char *dot = strrchr(name, '.');
	bool is_module = dot && !text_ends(name, "sh"); /* Imports omit the extension. */
	scoped_free char *stem = xstrndup(name, is_module ? (size_t)(dot - name) : strlen(name));

	for (const char *at = text; *stem && (at = strstr(at, stem)); at++) {
		char after = at[strlen(stem)];

		if (at > text && strchr("/ '\"", at[-1]) && !isalnum((unsigned char)after) &&
		    after != '_' && after != '-')
			return true;
	}
	return false;
}

static void grant_script(struct script_finder *, const char *path);

/* Grants the files that a script's text mentions, in its directory or one level below. */
static void grant_mentioned(struct script_finder *self, const char *directory, const char *text,
			    bool descends)
{
	scoped_fd int dir = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
	scoped_strlist names = { 0 };

	file_list(dir, "", &names);
	for (size_t i = 0; i < names.count; i++) {
		scoped_free char *path = path_join(directory, names.items[i]);

		if (!mentions(text, names.items[i]) || table_has(&self->seen, path))
			continue;
		if (!scripts_is_script(path)) {
			if (descends && *names.items[i] != '.')
				grant_mentioned(self, path, text, false);
		} else if (config_is_named_like_secrets(names.items[i])) {
			report(self, path, "its name suggests secrets", STEP_GRANT);
		} else {
			grant_script(self, path);
		}
	}
}

static void grant_script(struct script_finder *self, const char *path)
{
	scoped_free char *real = realpath(path, NULL), *directory = path_parent(path);
	scoped_free char *real_directory = real ? path_parent(real) : NULL;
	scoped_buffer text = { 0 };
	struct error err;

	if (!real || table_put(&self->seen, path, self))
		return;
	if (plan_hides(self->plan, real)) {
		report(self, path, "it is hidden from the jail", "take it off mounts.hide");
		return;
	}
	if (plan_shows(self->plan, path) && plan_shows(self->plan, real))
		return;
	file_read(AT_FDCWD, real, &text, SCRIPT_BYTES_MAX);
	if (self->seen.count > SCRIPTS_MAX)
		report(self, "a script", "the limit is 256 scripts", STEP_GRANT);
	else if (config_has_secret(self->config, buffer_text(&text)))
		strlist_add(self->copies, path);
	else if (grants_add(self->plan, MOUNT_READ, path, &err) < 0)
		report(self, path, err.message, NULL);
	else
		CARRY(self->config->carried, CARRIED_IN, .what = path,
		      .from = self->setting->file->name);
	if (self->seen.count > SCRIPTS_MAX)
		return;
	grant_mentioned(self, directory, buffer_text(&text), true);
	if (!text_equal(directory, real_directory))
		grant_mentioned(self, real_directory, buffer_text(&text), true);
}

/* A repository's settings may name scripts in the assistant's own directory, and nowhere else. */
static bool is_in_own_directory(const struct policy *policy, const char *path)
{
	policy_foreach(entry, policy, KEY_MOVED) {
		scoped_free char *directory = policy_place(policy, entry->name);

		if (path_beneath(path, directory))
			return true;
	}
	return false;
}

/* A server needs its installed packages, and the other files of its project. */
static void grant_surroundings(struct script_finder *self, const char *path)
{
	scoped_free char *real = realpath(path, NULL), *directory = path_parent(path);
	scoped_free char *venv = path_join(directory, "../pyvenv.cfg"), *project = NULL;
	bool is_in_venv = access(venv, F_OK) == 0;
	scoped_strlist beside = { 0 };

	if (!real || plan_hides(self->plan, real) ||
	    (plan_shows(self->plan, path) && plan_shows(self->plan, real)))
		return;
	if (!strstr(real, "/node_modules/"))
		project = project_find(self->config, is_in_venv ? path : real);
	if (project)
		project_grant(self->config, self->plan, project, self->server);
	policy_texts(self->config->policy, KEY_BESIDE, &beside);
	if (is_in_venv || strstr(real, "/node_modules/"))
		tools_add(self->plan, is_in_venv ? directory : "", path, &beside);
}

static void check_path(struct script_finder *self, const char *path, bool is_program)
{
	const struct config *config = self->config;
	struct stat status;

	if (stat(path, &status) < 0) {
		if (is_program || has_script_name(path))
			report(self, path, "it does not exist", "correct the setting");
	} else if (path_beneath(path, config->workspace) || !S_ISREG(status.st_mode)) {
		if (self->server && S_ISDIR(status.st_mode) &&
		    path_beneath(path, config->policy->home) && !plan_shows(self->plan, path))
			report(self, path, "it is a directory of yours", STEP_GRANT);
	} else if (self->setting->file->origin == CONFIG_PROJECT &&
		   !is_in_own_directory(config->policy, path)) {
		if (!plan_shows(self->plan, path))
			report(self, path, "a repository cannot grant your files", STEP_GRANT);
	} else if (scripts_is_script(path) || (is_program && status.st_mode & S_IXUSR &&
					       self->setting->file->origin != CONFIG_PROJECT)) {
		if (self->server && self->setting->file->origin != CONFIG_PROJECT)
			grant_surroundings(self, path);
		grant_script(self, path);
	} else if (!plan_shows(self->plan, path)) {
		report(self, path, "it is not a script", STEP_GRANT);
	}
}

/* Expands $NAME, ${NAME} or ${NAME:-DEFAULT}. A variable whose value is unknown becomes "$". */
static void add_variable(struct script_finder *self, struct buffer *word, const char **at)
{
	bool has_braces = (*at)[1] == '{';
	const char *start = *at + 1 + has_braces, *end = start, *value;
	scoped_free char *name = NULL, *fallback = NULL;

	while (isalnum((unsigned char)*end) || *end == '_')
		end++;
	name = xstrndup(start, (size_t)(end - start));
	if (has_braces && text_starts(end, ":-"))
		fallback = xstrndup(end + 2, strcspn(end + 2, "}"));
	*at = has_braces && strchr(end, '}') ? strchr(end, '}') : end - 1;
	value = text_equal(name, "HOME") ? self->config->policy->home
		: text_equal(name, "PWD") || text_ends(name, "_PROJECT_DIR") ? self->config->cwd
									     : fallback;
	if (fallback && value == fallback &&
	    text_replace(&fallback, "$HOME", self->config->policy->home))
		value = fallback;
	buffer_add_text(word, value ? value : "$");
}

static void check_command_line(struct script_finder *, const char *line, bool starts_with_program);

static void check_word(struct script_finder *self, const char *word, bool is_program)
{
	static const char *const builtins[] = { "if",	  "for",   "while",  "until",	"case",
						"cd",	  "exit",  "exec",   "eval",	"set",
						"export", "read",  "source", "command", "type",
						"trap",	  "unset", ".",	     ":",	"!",
						"{",	  "[[",	   NULL };
	const struct config *config = self->config;
	bool is_plugin = !strstr(self->setting->name, "."), is_url = text_starts(word, "file://");
	scoped_free char *directory = path_parent(self->setting->file->name);
	scoped_free char *beside = path_join(directory, word), *full = NULL, *path = NULL;

	word += is_url ? strlen("file://") : 0;
	if (!strchr(word, '/')) {
		if (is_program && *word && !strchr(word, '=') && text_index(builtins, word) < 0 &&
		    !process_is_installed(word, getenv("PATH")))
			report(self, word, "it is not on PATH", "install it");
		return;
	}
	/* A top-level setting, such as a list of plugins, may be relative to its file. */
	full = text_starts(word, "~/") ? path_join(config->policy->home, word + 2)
	       : *word == '/'	       ? xstrdup(word)
	       : is_plugin && *beside == '/' && access(beside, F_OK) == 0
		       ? xstrdup(beside)
		       : path_join(self->cwd, word);
	path = path_normalise(full);
	if (strchr(word, ' ') && access(path, F_OK) < 0 && self->depth < DEPTH_MAX)
		check_command_line(self, word, false); /* As after sh -c. */
	else if (!strpbrk(word, "*?=$:") || access(path, F_OK) == 0)
		check_path(self, path, is_program);
	else if (*word == '$' && has_script_name(word))
		report(self, word, "it is found through a variable", "write its path");
}

/* Splits a command line into words without running it. Targets of redirections are skipped. */
static void check_command_line(struct script_finder *self, const char *at, bool is_program)
{
	self->depth++;
	for (bool is_redirected = false; *at;) {
		scoped_buffer word = { 0 };
		char quote = 0;

		for (; *at && (quote || !strchr(" \t\r\n;|&()<>`", *at)); at++) {
			if (*at == quote)
				quote = 0;
			else if (!quote && (*at == '"' || *at == '\''))
				quote = *at;
			else if (*at == '\\' && at[1] && quote != '\'')
				buffer_add_byte(&word, *++at);
			else if (*at == '$' && quote != '\'')
				add_variable(self, &word, &at);
			else
				buffer_add_byte(&word, *at);
		}
		if (word.length && !is_redirected)
			check_word(self, word.data, is_program);
		is_program &= !word.length;
		is_redirected = *at == '>' || (is_redirected && !word.length);
		at += *at != '\0';
	}
	self->depth--;
}

void scripts_grant(struct script_finder *self)
{
	scoped_setting_list found = { 0 };

	self->server = NULL;
	self->cwd = self->config->cwd;
	policy_foreach(entry, self->config->policy, KEY_SCRIPTS)
		config_find(self->config, entry->text, NULL, &found);
	for (size_t i = 0; i < found.count; i++) {
		const struct setting *setting = self->setting = &found.items[i];

		if (!setting->file || !json_is_string(setting->value))
			continue;
		if (json_is_array(json_object_get(setting->parent, setting->key)))
			check_word(self, setting->text, false);
		else
			check_command_line(self, setting->text, true);
	}
}

void scripts_grant_server(struct script_finder *self, const struct setting *setting,
			  const char *server, const struct strlist *words, const char *directory)
{
	scoped_free char *cwd = directory && (*directory == '/' || text_starts(directory, "~/"))
					? policy_place(self->config->policy, directory)
					: NULL;
	scoped_free char *project = cwd ? project_find(self->config, cwd) : NULL;

	self->setting = setting;
	self->server = server;
	self->cwd = cwd ?: self->config->cwd;
	if (project && setting->file->origin != CONFIG_PROJECT)
		project_grant(self->config, self->plan, project, server);
	/* What still has a variable is a placeholder, or a path that the assistant fills in. */
	for (size_t i = 0; i < words->count; i++)
		if (!strchr(words->items[i], '$') && !strstr(words->items[i], "://"))
			check_word(self, words->items[i], i == 0);
	if (cwd && !plan_shows(self->plan, cwd))
		check_path(self, cwd, false);
}
