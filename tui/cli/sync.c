#include "core/workspace/sync.h"
#include "core/session/view.h"
#include "tui/cli/command.h"
#include "tui/output/format.h"

static int sync_session(struct invocation *call, struct error *err)
{
	scoped_session *session = NULL;
	scoped_view jail_fs = JAIL_FS_INIT;
	scoped_sync_result result = { 0 };
	scoped_buffer outcome = { 0 };
	const struct strlist *conflicts = &result.status.conflicts;
	bool keeps = cli_flag(call, "keep-conflicts");

	if (cli_session(call, true, &session, err) < 0 || view_open(&jail_fs, session, err) < 0 ||
	    sync_run(&jail_fs, keeps ? SYNC_KEEP_CONFLICTS : SYNC_EXPLICIT, &result, err) < 0)
		return -1;
	say_each("", &result.notices);
	say_each("conflict: ", conflicts);
	if (conflicts->count && !keeps)
		return error_set(err,
				 "%zu conflict%s, so nothing was changed; resolve %s in 'fumehood "
				 "review', or leave markers for the assistant with 'fumehood sync "
				 "--keep-conflicts'",
				 conflicts->count, plural(conflicts->count),
				 conflicts->count == 1 ? "it" : "them");
	if (result.status.reason)
		return error_set(err, "%s, so nothing was changed; sync again when that has ended",
				 result.status.reason);
	format_sync(&outcome, &result);
	print_line("%s", outcome.data);
	return 0;
}

const struct subcommand command_sync = {
	.name = "sync",
	.usage = "[--keep-conflicts]",
	.summary = "Bring the workspace's files and commits into the jail",
	.details = "It rebases the jail's commits, and follows a switch to another branch. On a\n"
		   "conflict it exits 1, and changes nothing.",
	.options = OPTIONS({ "keep-conflicts", 0, NULL,
			     "continue, and leave conflict markers in the jail's files" }),
	.flags = NEEDS_WORKSPACE | MARKS_USED,
	.run = sync_session,
};
