#include "core/workspace/sync_behind.h"

#include "core/git/objects.h"
#include "core/workspace/sync_decide.h"

int sync_has_switched(const struct repo *repo, const struct repo_state *last,
		      const struct repo_state *now, struct error *err)
{
	const enum checkout_change change = sync_decide_checkout(last, now->branch, now->head);
	int is_after;

	if (change != CHECKOUT_NEW_BRANCH)
		return change == CHECKOUT_SWITCH;
	if ((is_after = *last->head ? repo_has_object(repo, last->head, err) : 1) > 0)
		is_after = repo_is_ancestor(repo, last->head, now->head, err);
	return is_after < 0 ? -1 : !is_after;
}

char *sync_describe_switch(const struct session *session, const struct repo_state *last,
			   const struct repo_state *now)
{
	return xasprintf("%s has switched from %s to %s", part_name(session),
			 branch_short_name(last->branch), branch_short_name(now->branch));
}

/* The saved status of a stopped session is not kept up to date, so this asks git. */
char *sync_directory_why_behind(const struct session *session)
{
	scoped_sync_status status = { 0 };
	scoped_sync_state followed = { 0 };
	scoped_repo host = repo_on_host(session->workspace, "");
	scoped_repo_state now = { 0 };
	const struct followed_repo *last;
	struct error unused;

	if (session->pack)
		return NULL;
	sync_status_load(&status, session);
	if (status.is_rewound || session_is_running(session))
		return xstrdup_or_null(status.reason);
	if (sync_state_load(&followed, session, &unused) < 0 ||
	    !(last = sync_state_find(&followed, "")) || repo_read_head(&now, &host, &unused) < 0 ||
	    text_equal(now.head, last->state.head))
		return NULL;
	return sync_has_switched(&host, &last->state, &now, &unused) > 0
		       ? sync_describe_switch(session, &last->state, &now)
		       : xasprintf("%s has new commits", part_name(session));
}
