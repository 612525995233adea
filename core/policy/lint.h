/* Finds settings that are valid, but that will not do what their author expects. */
#ifndef CORE_POLICY_LINT_H
#define CORE_POLICY_LINT_H

#include "core/policy/policy.h"

/* Adds a message for each problem. Returns whether any prevents a session from starting. */
bool policy_lint(struct strlist *out, const struct policy *, const char *workspace);

#endif
