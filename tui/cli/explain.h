/* Prints a policy, and why it gives a verdict. */
#ifndef TUI_CLI_EXPLAIN_H
#define TUI_CLI_EXPLAIN_H

#include "core/policy/policy.h"

/* Prints each rule and setting with its origin, sorted by key and then by layer. */
void explain_policy(const struct policy *, bool as_json);
/* `kind` is command, path or host. Returns 1, or 0 for another kind, or -1 for a bad subject. */
int explain_verdict(const struct policy *, const char *workspace, const char *kind,
		    const char *subject, bool as_json, struct error *);

#endif
