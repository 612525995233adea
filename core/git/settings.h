/* The user's git configuration, with includes resolved. It is empty if git is not installed. */
#ifndef CORE_GIT_SETTINGS_H
#define CORE_GIT_SETTINGS_H

#include "core/git/repo.h"

struct git_settings {
	struct buffer listing; /* As `git config --list -z --show-scope --show-origin` prints it. */
};

struct git_setting {
	const char *scope, *origin, *value;
	char key[4096];
};

/* Reads the setting at `*at`, which starts at 0. Returns false at the end. */
bool git_settings_next(const struct git_settings *, size_t *at, struct git_setting *out);
bool git_setting_is_of_repository(const struct git_setting *);
const char *git_setting_file(const struct git_setting *);
char *git_setting_name(const struct git_setting *); /* To free. A URL in its key becomes "*". */

/* Loads only this file, and those that it includes. */
int git_settings_load_file(struct git_settings *, const char *workspace, const char *path,
			   struct error *);
int git_settings_load(struct git_settings *, const char *workspace, struct error *);
/* Starts loading in the background. Pass the listing to repo_finish. */
int git_settings_start(struct repo_process *, const char *workspace, struct error *);
/* Returns the effective value, with a leading ~/ expanded, to free, or NULL. */
char *git_settings_get(const struct git_settings *, const char *key);
/*
 * Returns the path of the global ignore file, to free. `is_local` lets the repository override it.
 */
char *git_settings_ignore_file(const struct git_settings *, bool is_local);
void git_settings_add(struct buffer *out, const char *key,
		      const char *value); /* As a file has it. */
/* Adds the files that the settings come from: absolute, or relative to the workspace. */
void git_settings_list_files(struct strlist *out, const struct git_settings *);
void git_settings_free(struct git_settings *);

/* Loads the configuration and returns one value, to free, or NULL. */
char *git_settings_value(const char *workspace, const char *key);

#define scoped_git_settings scoped(git_settings_free) struct git_settings

#endif
