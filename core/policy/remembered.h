/* Answers that last, for a session or for a workspace: the policy's highest layer. */
#ifndef CORE_POLICY_REMEMBERED_H
#define CORE_POLICY_REMEMBERED_H

#include "core/policy/policy.h"
#include "core/store/session.h"

enum scope { SCOPE_ONCE, SCOPE_SESSION, SCOPE_ALWAYS };

extern const char *const scope_names[]; /* Ends with NULL. */

/*
 * Puts the remembered answers on top of the policy, in place of those that it had. A session with
 * no path stands for its workspace alone.
 */
int remembered_load(struct policy *, const struct session *, struct error *);
/* Saves a rule for each pattern, and reloads. note may be NULL. */
int remembered_add(struct policy *, const struct session *, enum scope, enum action_type,
		   enum verdict, const struct strlist *patterns, const char *note, struct error *);
/* Returns the rules in force, each with `scope`, `type`, `verdict`, `match` and perhaps `note`. */
json_t *remembered_list(const struct session *, struct error *);
/* Takes back a rule of that list. A running session has to reload. */
int remembered_revoke(const struct session *, const json_t *rule, struct error *);

#endif
