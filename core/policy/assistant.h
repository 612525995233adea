/* What profiles say about an assistant: how it is started, and which of its actions are its own. */
#ifndef CORE_POLICY_ASSISTANT_H
#define CORE_POLICY_ASSISTANT_H

#include "core/ipc/launch_message.h"
#include "core/policy/policy.h"

/* Builds the command to run. If a profile names the program, the profile's arguments are added. */
void assistant_command(const struct policy *, const struct strlist *given, bool solo,
		       struct strlist *out);
bool assistant_has_solo(const struct policy *);
bool assistant_is_solo(const struct policy *, enum solo_choice);
bool assistant_is_program(const struct policy *, const char *path); /* By `assistant.programs`. */

/*
 * Classifies an exec that the assistant itself makes. If it wraps a command of the model, that
 * command becomes its label. If the profile lists it as housekeeping, it is marked as such.
 */
void assistant_classify(const struct policy *, struct action *);

/* Whether the assistant's own profile allows the host. */
bool assistant_owns_host(const struct policy *, const struct action *);

#endif
