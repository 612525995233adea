/* The user's git settings, with their includes followed. Without git there are none. */
#ifndef CORE_GIT_SETTINGS_H
#define CORE_GIT_SETTINGS_H

#include "core/git/repo.h"

/* With a NULL workspace, no repository has a say. */
struct git_settings {
	struct buffer listing; /* As `git config --list -z --show-scope --show-origin` prints it. */
};

int git_settings_load(struct git_settings *, const char *workspace, struct error *);
/* The value that holds, to free, with a leading ~/ expanded, or NULL. */
char *git_settings_get(const struct git_settings *, const char *key);
/* The path of the user's ignore file, to free. Without `is_local`, the repository has no say. */
char *git_settings_ignore_file(const struct git_settings *, bool is_local);
/* Appends a configuration of the keys that match one of the globs, for the jail. */
void git_settings_carry(struct buffer *out, const struct git_settings *,
			const struct strlist *globs);
/* Adds the files that the settings come from: absolute, or relative to the workspace. */
void git_settings_list_files(struct strlist *out, const struct git_settings *);
void git_settings_free(struct git_settings *);

char *git_settings_value(const char *workspace, const char *key); /* One value, or NULL. */

#define scoped_git_settings scoped(git_settings_free) struct git_settings

#endif
