#include "core/setup/assistant_setup.h"

#include <ctype.h>

#include "core/git/repo.h"
#include "core/sandbox/planner.h"
#include "core/secrets/scanner.h"
#include "core/setup/assistant_config.h"
#include "core/setup/provider_routes.h"
#include "core/util/file.h"
#include "core/util/path.h"
#include "core/util/process.h"
#include "core/util/table.h"

#define SCRIPT_BYTES_MAX (4 << 20)
#define DEPTH_MAX 3
#define SCRIPTS_MAX 256
#define STEP_GRANT "list it under mounts.read in a profile"
#define KEY_BODY_MIN 40
#define KEY_BODY_WITHIN 200

struct script_finder {
	struct config *config;
	struct mount_plan *plan;
	struct strlist *copies;
	struct secret_scanner *scanner;
	struct table seen;
	int depth;		       /* The nesting of command lines, as with sh -c. */
	const struct setting *setting; /* The setting that is being read. */
};

static void report(const struct script_finder *self, const char *what, const char *why,
		   const char *step)
{
	scoped_free char *from =
		xasprintf("%s of %s", self->setting->name, self->setting->file->name);

	CARRY(self->config->carried, CARRIED_LEFT_OUT, .what = what, .from = from, .why = why,
	      .step = step);
}

static bool has_script_name(const char *path)
{
	static const char *const extensions[] = { ".sh",  ".bash", ".zsh", ".fish", ".py",  ".js",
						  ".mjs", ".cjs",  ".ts",  ".mts",  ".rb",  ".pl",
						  ".php", ".lua",  ".awk", ".jq",   ".ps1", NULL };

	return text_index(extensions, strrchr(path_base(path), '.')) >= 0;
}

/* The execute bits are ignored, because on some file systems every file has them. */
static bool is_script(const char *path)
{
	scoped_fd int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	char start[5] = "";
	struct stat status;

	return fd >= 0 && fstat(fd, &status) == 0 && S_ISREG(status.st_mode) &&
	       read(fd, start, 4) >= 0 &&
	       (has_script_name(path) || text_starts(start, "#!") || text_equal(start, "\177ELF"));
}

/* A script that searches for private keys contains their header line, but no key. */
static bool has_key_body(const char *text)
{
	for (size_t i = 0, run = 0; i < KEY_BODY_WITHIN && text[i]; i++) {
		run = isalnum((unsigned char)text[i]) || strchr("+/", text[i]) ? run + 1 : 0;
		if (run == KEY_BODY_MIN)
			return true;
	}
	return false;
}

static bool is_real_secret(void *text, const struct secret *secret)
{
	const char *start = (const char *)text + secret->offset;

	return !secret->length || !text_starts(start, "-----") || has_key_body(start);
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

static bool is_named_like_secrets(const char *name)
{
	static const char *const parts[] = { "secret", "credential", "token",	"passw",
					     "key",    "env",	     "private", NULL };

	return text_has_any(name, parts) || *name == '.';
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
		if (!is_script(path)) {
			if (descends && *names.items[i] != '.')
				grant_mentioned(self, path, text, false);
		} else if (is_named_like_secrets(names.items[i])) {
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
	else if (secrets_visit(self->scanner, text.data, strlen(buffer_text(&text)), is_real_secret,
			       text.data))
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

static void check_path(struct script_finder *self, const char *path, bool is_program)
{
	const struct config *config = self->config;
	struct stat status;

	if (stat(path, &status) < 0) {
		if (is_program || has_script_name(path))
			report(self, path, "it does not exist", "correct the setting");
	} else if (path_beneath(path, config->workspace) || !S_ISREG(status.st_mode)) {
		return;
	} else if (self->setting->file->origin == CONFIG_PROJECT &&
		   !is_in_own_directory(config->policy, path)) {
		if (!plan_shows(self->plan, path))
			report(self, path, "a repository cannot grant your files", STEP_GRANT);
	} else if (is_script(path) || (is_program && status.st_mode & S_IXUSR &&
				       self->setting->file->origin != CONFIG_PROJECT)) {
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
		       : path_join(config->cwd, word);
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

/*
 * Mounts the scripts that the assistant's settings name, read-only and one file at a time. A script
 * that cannot be mounted is recorded as left out. A script that contains a secret is added to
 * `copies`, so that the jail gets a redacted copy instead.
 */
static int scripts_grant(struct config *config, struct mount_plan *plan, struct strlist *copies,
			 struct error *err)
{
	struct script_finder self = { config, plan, .copies = copies };
	scoped_setting_list found = { 0 };

	policy_foreach(entry, config->policy, KEY_SCRIPTS)
		config_find(config, entry->text, NULL, &found);
	if (found.count && secrets_load_shipped(&self.scanner, err) < 0)
		return -1;
	for (size_t i = 0; i < found.count; i++) {
		const struct setting *setting = self.setting = &found.items[i];

		if (!setting->file || !json_is_string(setting->value))
			continue;
		if (json_is_array(json_object_get(setting->parent, setting->key)))
			check_word(&self, setting->text, false);
		else
			check_command_line(&self, setting->text, true);
	}
	plan_finish(plan);
	secrets_free(self.scanner);
	table_free(&self.seen, NULL);
	return 0;
}

/*
 * A settings file in the workspace reaches the jail unchanged, so a key in it is refused. There are
 * two exceptions: a files.hide entry covers the file, or git tracks it and so shows it anyway.
 */
static int check_key_in_workspace(const struct config *config, const struct config_file *file,
				  struct error *err)
{
	const char *path = path_beneath(file->name, config->workspace);
	scoped_repo repo = repo_on_host(config->workspace, "");

	policy_foreach(entry, config->policy, KEY_FILES_HIDE)
		if (rule_matches_path(entry->rule, path, false, config->policy->home))
			return 0;
	if (repo_ask(&repo, GIT("ls-files", "--error-unmatch", "--", path), NULL, err) > 0)
		return 0;
	return error_set(err,
			 "%s has a key that the jail could read; move it to your own settings or a "
			 "variable, or let it in with files: {hide: ['!/%s']} in a profile",
			 file->name, path);
}

static int check_files(const struct layout *layout, struct error *err)
{
	for (size_t i = 0; i < layout->config.count; i++) {
		const struct config_file *file = &layout->config.files[i];

		if (file->origin == CONFIG_PROJECT && file->shows_key &&
		    check_key_in_workspace(&layout->config, file, err) < 0)
			return -1;
		/* Without this file, the assistant would silently use its default provider. */
		if (file->origin == CONFIG_USER && file->format != FORMAT_DOTENV &&
		    !plan_step_at(&layout->plan, file->name))
			return error_set(
				err,
				"the assistant's settings in %s cannot be copied into the jail; "
				"move them to your home directory, or list them under mounts.read",
				file->name);
	}
	return 0;
}

/* The layer repeats assistant.programs, so that its hosts count as the assistant's own. */
static int add_layer(struct policy *policy, json_t *json, const struct gateway_keys *credentials,
		     struct error *err)
{
	scoped_strlist programs = { 0 };
	scoped_buffer source = { 0 };
	scoped_free char *text = NULL;
	struct profile *layer;

	if (!json_object_size(json) && !credentials->credential_count &&
	    !credentials->cleartext.count)
		return 0;
	policy_texts(policy, KEY_PROGRAMS, &programs);
	field_set_list(field_child(json, "assistant", json_object), "programs", &programs);
	text = json_dumps(json, 0);
	buffer_add_text(&source, text);
	layer = array_push(policy->layers, policy->count);
	layer->name = xstrdup(ASSISTANT_LAYER);
	gateway_keys_merge(&layer->gateway, credentials);
	return profile_parse(layer, ASSISTANT_LAYER, &source, err);
}

int assistant_setup(struct layout *layout, struct policy *policy, const char *cwd,
		    const struct strlist *argv, struct error *err)
{
	const char *workspace = layout->plan.places.workspace;
	struct config *config = &layout->config;
	scoped(gateway_keys_free) struct gateway_keys credentials = { 0 };
	scoped_json *json = json_object();
	scoped_strlist arguments = { 0 };

	*config = (struct config){
		policy,	      &layout->plan,
		workspace,    cwd && path_beneath(cwd, workspace) ? cwd : workspace,
		.argv = argv, .carried = &layout->carried
	};
	if (config_load(config, err) < 0 || providers_route(config, json, &credentials, err) < 0 ||
	    check_files(layout, err) < 0 ||
	    scripts_grant(config, &layout->plan, &layout->copies, err) < 0)
		return -1;
	config_adjust(config, &arguments);
	if (arguments.count)
		field_set_list(field_child(json, "assistant", json_object), "arguments",
			       &arguments);
	return add_layer(policy, json, &credentials, err);
}
