#include "core/workspace/sync_decide.h"

enum sync_outcome sync_decide(enum sync_mode mode, const struct sync_facts *facts)
{
	if (facts->host_switched && mode < SYNC_EXPLICIT)
		return OUTCOME_BEHIND_SWITCH;
	/* With the new HEAD and the old file, the jail's next commit would revert the user's. */
	if (facts->has_conflicts && facts->head_moved && mode != SYNC_KEEP_CONFLICTS)
		return OUTCOME_BEHIND_CONFLICTS;
	if (facts->has_conflicts && mode == SYNC_EXPLICIT)
		return OUTCOME_REFUSE;
	if (facts->needs_rebase)
		return mode == SYNC_FOLLOW ? OUTCOME_BEHIND_COMMITS : OUTCOME_REBASE;
	return OUTCOME_FOLLOW;
}

enum checkout_change sync_decide_checkout(const struct repo_state *last, const char *branch,
					  const char *head)
{
	if (text_equal(last->branch, branch) || text_equal(last->head, head))
		return CHECKOUT_SAME;
	return *branch && !table_has(&last->refs, branch) ? CHECKOUT_NEW_BRANCH : CHECKOUT_SWITCH;
}
