/*
 * The user's git settings for a workspace, with their includes followed, as the jail should have
 * them.
 */
#ifndef CORE_REVIEW_GIT_SETTINGS_H
#define CORE_REVIEW_GIT_SETTINGS_H

#include "core/base/buffer.h"
#include "core/base/text.h"

/* Appends a git configuration of the keys that match one of the globs. */
void git_settings_carry(struct buffer *out, const char *workspace, const struct strlist *globs);
/* The path of the user's, to free. Without a workspace, no repository has a say in it. */
char *git_settings_ignore_file(const char *workspace);

char *git_settings_value(const char *workspace, const char *key); /* To free, or NULL. */

/* Adds every file that the settings come from, or would if it existed. */
void git_settings_list_sources(struct strlist *, const char *workspace);

#endif
