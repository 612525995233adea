/* Widens a session for the user: a path to read, a port of the host, or a hidden file. */
#ifndef CORE_SESSION_GRANTING_H
#define CORE_SESSION_GRANTING_H

#include "core/store/grant_log.h"

/*
 * Turns a path or port as the user typed it into a grant's `what`, to free, or NULL. A relative
 * path starts at `cwd`.
 */
char *grant_parse(const struct session *, enum grant_kind, const char *typed, const char *cwd,
		  struct error *);
/*
 * Records the grant and stores it for later runs. A running jail has it on return, unless one of
 * the warnings says otherwise. They are not escaped.
 */
int grant_give(const struct session *, const struct session_grant *, struct strlist *warnings,
	       struct error *);

/* These return text to free, which is not escaped. */
char *grant_effect(const struct session_grant *); /* "read /srv/data and everything in it". */
char *grant_profile_line(const struct session_grant *);
char *grant_command(const struct session *, const struct session_grant *);

#endif
