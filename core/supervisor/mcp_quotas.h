/*
 * Counts a session's MCP calls against the rules that have `max_calls`. A call counts for each such
 * rule that it matches, whatever allowed it.
 */
#ifndef CORE_SUPERVISOR_MCP_QUOTAS_H
#define CORE_SUPERVISOR_MCP_QUOTAS_H

#include "core/policy/policy.h"
#include "core/util/table.h"

struct mcp_quotas {
	int dir;	     /* The session's, borrowed. */
	struct table counts; /* By the hash of a rule's pattern and arguments. */
};

int mcp_quotas_open(struct mcp_quotas *, int session_dir, struct error *);
/* Returns a rule that matches the call and has no calls left, or NULL. */
const struct rule *mcp_quotas_find_spent(const struct mcp_quotas *, const struct policy *,
					 const struct mcp_action *);
/* Fails if a quota has been used up, which can happen while the call waits for an answer. */
int mcp_quotas_count(struct mcp_quotas *, const struct policy *, const struct mcp_action *,
		     struct error *);

#endif
