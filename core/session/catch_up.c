#include "core/session/catch_up.h"

#include "core/session/view.h"
#include "core/workspace/sync.h"

bool catch_up_is_wanted(const struct session *session)
{
	scoped_free char *behind = NULL;

	if (session->pack)
		return false;
	behind = sync_why_behind(session);
	return !behind;
}

void catch_up_run(const struct session *session, struct strlist *notices)
{
	scoped_view jail_fs = JAIL_FS_INIT;
	scoped_sync_result result = { 0 };
	struct error err;
	bool has_failed = view_open(&jail_fs, session, &err) < 0 ||
			  sync_run(&jail_fs, SYNC_RESUME, &result, &err) < 0;
	const char *why = has_failed ? err.message : result.status.reason;

	if (why)
		strlist_adopt(
			notices,
			xasprintf(
				"the jail has not followed the new HEAD (%s); run 'fumehood sync'",
				why));
}
