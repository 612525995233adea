/*
 * Hides the secrets near the top of what fumehood mounts unasked: the directories on PATH, those
 * beside them, and the toolchains in the home directory. A search is stored with the times of the
 * directories and scripts that it read, so a later start only compares those.
 */
#ifndef CORE_SETUP_TOOL_SECRETS_H
#define CORE_SETUP_TOOL_SECRETS_H

#include "core/setup/layout.h"

/* Call it before the session's grants are added, which are the user's own choice. */
void tool_secrets_withhold(struct layout *, const struct policy *);
/* Whether a small text file is known to have no secret. The answer is stored in the same way. */
bool tool_secrets_is_clean(struct config *, const char *real);

#endif
