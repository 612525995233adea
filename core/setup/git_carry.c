#include "core/setup/git_carry.h"

#include <fnmatch.h>

#include "core/sandbox/planner.h"
#include "core/secrets/known_values.h"
#include "core/secrets/scrub.h"
#include "core/setup/git_hooks.h"
#include "core/util/path.h"

#define DIRECTORY "/run/fumehood/git"
#define INCLUDES_MAX 32
#define STEP_CARRY "add it to git.carry in a profile"

struct git_carrier {
	const struct git_carry *spec;
	unsigned int files, includes;
};

static bool matches(const char *glob, const struct git_setting *setting)
{
	return fnmatch(glob, setting->key, FNM_CASEFOLD) == 0;
}

/* Returns the last entry with a glob for the setting, or NULL. */
static const struct key_entry *find_entry(const struct git_carrier *self, enum key key,
					  const struct git_setting *setting)
{
	const struct key_entry *found = NULL;

	policy_foreach(entry, self->spec->policy, key)
		if (matches(entry->name ?: entry->text, setting))
			found = entry;
	return found;
}

static void record(const struct git_carrier *self, const struct git_setting *setting,
		   struct carried_item item)
{
	scoped_free char *name = git_setting_name(setting);

	item.what = name;
	item.from = git_setting_file(setting);
	carried_add(self->spec->carried, &item);
}

static void leave_out(const struct git_carrier *self, const struct git_setting *setting,
		      const char *why, const char *step)
{
	record(self, setting, (struct carried_item){ CARRIED_LEFT_OUT, .why = why, .step = step });
}

/* Returns the host's path for a value that is one outside the workspace, to free, or NULL. */
static char *outside_path(const struct git_carrier *self, const char *value)
{
	char *path = *value == '/' || text_starts(value, "~/")
			     ? policy_place(self->spec->policy, value)
			     : NULL;

	if (!path || !path_beneath(path, self->spec->plan->places.workspace))
		return path;
	free(path);
	return NULL;
}

/* Returns the host's path that a setting under git.files names and the jail lacks, or NULL. */
static char *missing_path(const struct git_carrier *self, const struct git_setting *setting)
{
	scoped_free char *path = outside_path(self, setting->value);

	return path && !path_beneath(path, "/dev") && access(path, F_OK) == 0 &&
			       !plan_shows(self->spec->plan, path)
		       ? xstrdup(path)
		       : NULL;
}

/* A hook may name its neighbours, so a path in the home directory stays the same. */
static void carry_file(struct git_carrier *self, struct buffer *out,
		       const struct git_setting *setting)
{
	const struct git_carry *spec = self->spec;
	scoped_free char *source = missing_path(self, setting), *path = NULL;
	scoped_free char *real = source ? realpath(source, NULL) : NULL;

	if (real && (plan_is_off_limits(spec->plan, real) || plan_hides(spec->plan, real))) {
		leave_out(self, setting, "its path is hidden, or has other files of yours",
			  "give it a directory of its own");
		return;
	}
	if (real && !path_beneath(source, spec->policy->home))
		path = xasprintf(DIRECTORY "/%u/%s", ++self->files, path_base(source));
	if (real)
		spec->copy(spec->context, source, path ?: source);
	if (real && matches("core.hookspath", setting))
		git_hooks_carry_named(spec, source, path ?: source, DIRECTORY);
	git_settings_add(out, setting->key, path ?: setting->value);
	record(self, setting, (struct carried_item){ .state = CARRIED_IN });
}

static bool has_login(const struct git_setting *setting)
{
	scoped_free char *line = xasprintf("%s %s", setting->key, setting->value);
	scoped_buffer clean = { 0 };

	scrub_urls(&clean, line);
	return !text_equal(buffer_text(&clean), line);
}

static void record_lost_login(const struct git_carrier *self, const struct git_setting *setting)
{
	record(self, setting,
	       (struct carried_item){
		       CARRIED_CHANGED, .why = "came into the jail without its login",
		       .step = "put the login in ~/.netrc, and list the server under "
			       "registries.urls in a profile" });
}

/* A rewritten URL stays without its login, so that a private name does not go to another host. */
static void carry_value(const struct git_carrier *self, struct buffer *out,
			const struct git_setting *setting)
{
	scoped_buffer key = { 0 }, value = { 0 };

	scrub_urls(&key, setting->key);
	scrub_urls(&value, setting->value);
	git_settings_add(out, buffer_text(&key), buffer_text(&value));
	if (has_login(setting))
		record_lost_login(self, setting);
	else
		record(self, setting, (struct carried_item){ .state = CARRIED_IN });
}

/* git.carry is no use for a secret, since the copy would lose it. */
static void mention_secret(const struct git_carrier *self, const struct git_setting *setting)
{
	scoped_free char *name = git_setting_name(setting);
	scoped_free char *step = xasprintf(
		"to use it through a variable, put credentials: [{env: NAME, command: git config "
		"%s, hosts: [HOST]}] in a profile",
		name);

	record(self, setting,
	       (struct carried_item){ CARRIED_LEFT_OUT, .why = "secrets stay outside", .step = step,
				      .is_quiet = true });
}

/* An empty text under git.mention marks a setting that other code deals with. */
static void mention(const struct git_carrier *self, const struct git_setting *setting,
		    bool is_listed)
{
	const struct key_entry *entry = find_entry(self, KEY_GIT_MENTION, setting);

	if (entry && *entry->text && *setting->value)
		leave_out(self, setting, NULL, entry->text);
	else if (!entry && known_values_names_a_secret(strrchr(setting->key, '.') ?: ""))
		mention_secret(self, setting);
	else if (!entry && is_listed)
		record(self, setting,
		       (struct carried_item){ CARRIED_LEFT_OUT, .step = STEP_CARRY,
					      .is_quiet = true });
}

/*
 * The jail sees the system's and the repository's config files, but not the files that they name.
 * A repository's config may have come in an archive, so it does not choose what is copied.
 */
static void add_setting(struct git_carrier *self, struct buffer *out,
			const struct git_setting *setting, bool is_visible, bool is_users)
{
	if (find_entry(self, KEY_GIT_FILES, setting)) {
		scoped_free char *missing = missing_path(self, setting);

		if (is_users && (missing || !is_visible))
			carry_file(self, out, setting);
		else if (missing)
			leave_out(self, setting, "a repository cannot bring in other files",
				  "list the path under mounts.read in a profile");
		else if (!is_visible)
			carry_value(self, out, setting);
	} else if (!is_visible && find_entry(self, KEY_GIT_CARRY, setting)) {
		carry_value(self, out, setting);
	} else if (!is_visible || scrub_is_about_logins(setting->key)) {
		mention(self, setting, !is_visible); /* A visible file has been scrubbed. */
	} else if (is_users && has_login(setting)) {
		record_lost_login(self, setting);
	}
}

/* Skips the settings that git has listed after an include whose condition holds. */
static void skip_included(const struct git_settings *settings, size_t *at,
			  const struct git_settings *included)
{
	struct git_setting ours, theirs;

	for (size_t inner = 0, next = *at; git_settings_next(included, &inner, &theirs) &&
					   git_settings_next(settings, &next, &ours) &&
					   text_equal(ours.origin, theirs.origin);)
		*at = next;
}

/*
 * Returns the included file on the host, to free, if it must stay a file of its own. The branch can
 * change in the jail, and a repository's includes override the lines before them. Git has decided
 * any other condition on the host, where the paths and the remotes are the real ones.
 */
static char *included_file(const struct git_carrier *self, const struct git_setting *setting)
{
	scoped_free char *directory = NULL;
	const bool is_on_branch = matches("includeif.onbranch:*.path", setting);

	if (git_setting_is_of_repository(setting)) {
		scoped_free char *path = outside_path(self, setting->value);

		return (is_on_branch || matches("include.path", setting)) && path &&
				       path_beneath(path, self->spec->policy->home)
			       ? xstrdup(path)
			       : NULL;
	}
	if (!is_on_branch || !text_equal(setting->scope, "global"))
		return NULL;
	if (text_starts(setting->value, "~/"))
		return path_join(getenv("HOME") ?: self->spec->policy->home, setting->value + 2);
	directory = path_parent(git_setting_file(setting));
	return path_join(*setting->value == '/' ? "" : directory, setting->value);
}

static void add_include(struct git_carrier *self, struct buffer *out,
			const struct git_setting *include, const char *file,
			const struct git_settings *included)
{
	const bool is_users = !git_setting_is_of_repository(include);
	scoped_free char *path =
		is_users ? xasprintf(DIRECTORY "/%u.config", ++self->files) : xstrdup(file);
	scoped_buffer text = { 0 };
	struct git_setting setting;

	for (size_t at = 0; git_settings_next(included, &at, &setting);)
		add_setting(self, &text, &setting, false, is_users);
	if (text.length)
		self->spec->write(self->spec->context, path, &text);
	if (is_users)
		git_settings_add(out, include->key, path);
}

static bool is_visible(const struct git_carrier *self, const struct git_setting *setting)
{
	const char *file = git_setting_file(setting);
	scoped_free char *absolute = NULL, *path = NULL;

	if (!git_setting_is_of_repository(setting))
		return !text_equal(setting->scope, "global");
	absolute = path_join(*file == '/' ? "" : self->spec->plan->places.workspace, file);
	path = path_normalise(absolute);
	return fnmatch("*.git/config", path, 0) == 0 || text_ends(path, "/config.worktree") ||
	       fnmatch("*.git/modules/*/config", path, 0) == 0 || text_ends(path, "/.bare/config");
}

void git_carry_settings(struct buffer *config, const struct git_carry *spec,
			const struct git_settings *settings)
{
	struct git_carrier self = { .spec = spec };
	struct git_setting setting;

	for (size_t at = 0; git_settings_next(settings, &at, &setting);) {
		scoped_free char *file = included_file(&self, &setting);
		scoped_git_settings included = { 0 };
		struct error err;

		if (!file) {
			add_setting(&self, config, &setting, is_visible(&self, &setting),
				    !git_setting_is_of_repository(&setting));
		} else if (access(file, F_OK) < 0) {
			continue;
		} else if (++self.includes > INCLUDES_MAX) {
			leave_out(&self, &setting, "there are too many includes", "merge some");
		} else if (git_settings_load_file(&included, spec->plan->places.workspace, file,
						  &err) < 0) {
			leave_out(&self, &setting, "git cannot read its file", "correct the file");
		} else {
			skip_included(settings, &at, &included);
			add_include(&self, config, &setting, file, &included);
		}
	}
}
