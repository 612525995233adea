#include "core/session/undo.h"

#include "core/review/commit.h"
#include "core/review/edit.h"
#include "core/review/export_undo.h"
#include "core/session/catch_up.h"
#include "core/session/client.h"
#include "core/session/view.h"
#include "core/workspace/sync_state.h"

static int restore(const struct session *directory, const struct table *withdrawn,
		   struct strlist *notices, struct error *err)
{
	scoped_view jail_fs = JAIL_FS_INIT;

	if (!withdrawn->count || (view_open(&jail_fs, directory, err) == 0 &&
				  review_restore_reverted(&jail_fs, withdrawn, notices, err) == 0))
		return 0;
	error_wrap(err, "the export is undone, but its changes could not be put back in the jail");
	return 1;
}

static int undo_and_restore(const struct session *session, struct strlist *undone,
			    struct strlist *notices, struct error *err)
{
	struct table withdrawn[PARTS_MAX + 1] = { 0 };
	int result = export_undo(session, client_record, undone, withdrawn, notices, err);

	session_foreach_directory(each, session) {
		if (result == 0)
			result = restore(each, &withdrawn[each->index], notices, err);
		table_free(&withdrawn[each->index], free);
	}
	return result;
}

static void restore_rebased(const struct session *session, const char *commit,
			    struct strlist *notices)
{
	scoped_strlist tips = { 0 };
	struct error err;

	if (sync_state_restore_rebased(session, commit, &tips, &err) < 0)
		strlist_add(notices, err.message);
	for (size_t i = 0; i < tips.count; i++)
		strlist_adopt(notices,
			      xasprintf("the jail's commits had been rebased onto that commit; "
					"'fumehood commits --from %s%s%.12s' lists the originals",
					session->prefix ?: "", session->prefix ? ":" : "",
					tips.items[i]));
}

int undo_last_export(const struct session *session, struct strlist *undone, struct strlist *notices,
		     struct error *err)
{
	scoped_free char *commit = commit_last_id(session);
	bool follows = commit && catch_up_is_wanted(session);
	int result = undo_and_restore(session, undone, notices, err);

	session_foreach_directory(each, session)
		if (result >= 0 && commit && !session->pack)
			restore_rebased(each, commit, notices);
	if (result == 0 && follows)
		catch_up_run(session, notices);
	return result;
}
