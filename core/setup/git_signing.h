/*
 * Git's settings for signing, as the jail gets them. With an ssh key it signs through the user's
 * agent. With any other kind, or without an agent, its commits are unsigned, and the user is told.
 */
#ifndef CORE_SETUP_GIT_SIGNING_H
#define CORE_SETUP_GIT_SIGNING_H

#include "core/git/settings.h"
#include "core/setup/ssh_files.h"

/*
 * Writes the settings, and appends the lines that include them to the jail's global git config.
 * They include the repository's own, which scrub_settings() takes out of its config.
 */
void git_signing_populate(struct buffer *config, const struct ssh_files_spec *,
			  const struct git_settings *, const char *workspace, bool has_agent);

#endif
