/* What is valid in the profiles, and yet will not do what its author will expect. */
#ifndef CORE_POLICY_LINT_H
#define CORE_POLICY_LINT_H

#include "core/policy/policy.h"

/* Adds a sentence for each. Returns whether one of them keeps a session from starting. */
bool policy_lint(struct strlist *out, const struct policy *, const char *workspace);

#endif
