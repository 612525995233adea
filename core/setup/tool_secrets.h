/*
 * Hides the secrets in what fumehood mounts unasked: the directories on PATH, those beside them,
 * and the toolchains in the home directory.
 */
#ifndef CORE_SETUP_TOOL_SECRETS_H
#define CORE_SETUP_TOOL_SECRETS_H

#include "core/setup/layout.h"

/* Call it before the session's grants are added, which are the user's own choice. */
void tool_secrets_withhold(struct layout *, const struct policy *);
/* Whether a small text file is known to have no secret. The answer is cached. */
bool tool_secrets_is_clean(struct config *, const char *real);

#endif
