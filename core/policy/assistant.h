/* What profiles say about an assistant: how it is started, and which of its actions are its own. */
#ifndef CORE_POLICY_ASSISTANT_H
#define CORE_POLICY_ASSISTANT_H

#include "core/policy/policy.h"

/* The command as it runs: with its profile's arguments, if it is a program that a profile names. */
void assistant_command(const struct policy *, const struct strlist *given, bool solo,
		       struct strlist *out);
bool assistant_has_solo(const struct policy *);

/*
 * Looks at an exec that the assistant itself makes. A wrapper around a command of its model gets
 * that as its label; what the profile lists as housekeeping is marked so.
 */
void assistant_classify(const struct policy *, struct action *);

/* The entry that takes the place of `default` for the assistant's own action, or NULL. */
const struct rule *assistant_rule(const struct policy *, const struct action *, const char *path);

bool assistant_owns_host(const struct policy *,
			 const struct action *); /* Its own profile allows it. */

#endif
