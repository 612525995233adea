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

enum file_outcome sync_decide_file(const struct file_state *base, const struct file_state *host,
				   const struct file_state *jail)
{
	if (file_state_same_content(host, jail))
		return FILE_ALREADY_EQUAL;
	if (!base || file_state_same_content(base, jail))
		return FILE_TAKE_HOST;
	if (!file_state_has_content(host))
		return FILE_CONFLICT_HOST_DELETED;
	if (!file_state_has_content(jail))
		return FILE_CONFLICT_JAIL_DELETED;
	if (!file_state_is_file(host) || !file_state_is_file(jail) || base->kind == KIND_SYMLINK)
		return FILE_CONFLICT_SYMLINK;
	if (file_state_same_digest(jail, base))
		return FILE_HOST_CONTENT;
	if (file_state_same_digest(host, base) || file_state_same_digest(host, jail))
		return FILE_JAIL_CONTENT;
	return FILE_MERGE_LINES;
}
