/* Removes the secrets from a parsed settings file. */
#ifndef CORE_SETUP_SETTINGS_SCRUB_H
#define CORE_SETUP_SETTINGS_SCRUB_H

#include "core/secrets/scanner.h"
#include "core/setup/carried.h"
#include "core/setup/settings_file.h"

/*
 * Removes each value that is about logging in or holds a token, and the logins in URLs, unless the
 * value is marked as safe. Each is recorded as left out from `path`.
 */
void settings_scrub(struct settings_file *, const char *path, struct secret_scanner *,
		    struct carried *);

#endif
