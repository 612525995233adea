/* The user's git configuration, with includes resolved. It is empty if git is not installed. */
#ifndef CORE_GIT_SETTINGS_H
#define CORE_GIT_SETTINGS_H

#include "core/git/repo.h"

struct git_settings {
	struct buffer listing; /* As `git config --list -z --show-scope --show-origin` prints it. */
};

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
/* Appends a git config file for the jail, with the keys that match one of the globs. */
void git_settings_carry(struct buffer *out, const struct git_settings *,
			const struct strlist *globs);
/* Adds the files that the settings come from: absolute, or relative to the workspace. */
void git_settings_list_files(struct strlist *out, const struct git_settings *);
void git_settings_free(struct git_settings *);

/* Loads the configuration and returns one value, to free, or NULL. */
char *git_settings_value(const char *workspace, const char *key);

#define scoped_git_settings scoped(git_settings_free) struct git_settings

#endif
