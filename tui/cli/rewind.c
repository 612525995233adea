#include "core/workspace/rewind.h"
#include "core/session/view.h"
#include "tui/cli/command.h"

static int rewind_session(struct invocation *call, struct error *err)
{
	scoped_session *session = NULL;
	scoped_view jail_fs = JAIL_FS_INIT;
	struct rewind_result result = { 0 };
	int64_t id;
	int status;

	if (cli_number(call, "ID", call->operands.items[0], &id, err) < 0 ||
	    cli_session(call, true, &session, err) < 0 || view_open(&jail_fs, session, err) < 0)
		return -1;
	status = rewind_to(&jail_fs, id, &result, err);
	if (status == 0) {
		say_each("", &result.notices);
		print_line("rewound %zu file%s%s in the jail; 'fumehood rewind %jd' undoes that",
			   result.changed, plural(result.changed),
			   result.changed_git ? " and git's state" : "",
			   (intmax_t)result.undo_checkpoint);
	}
	if (status == 0 && result.is_behind)
		say("that undid a sync, so the session is behind until 'fumehood sync' or its "
		    "next resume");
	strlist_free(&result.notices);
	return status;
}

const struct subcommand command_rewind = {
	.name = "rewind",
	.usage = "ID",
	.summary = "Restore the jail's workspace to a checkpoint",
	.details = "0 is the start of the session. Your real workspace is not touched.",
	.operands_min = 1,
	.operands_max = 1,
	.flags = NEEDS_WORKSPACE | MARKS_USED,
	.run = rewind_session,
};
