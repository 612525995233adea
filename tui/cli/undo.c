#include "core/review/export.h"
#include "core/session/client.h"
#include "tui/cli/cli.h"
#include "tui/cli/output.h"

static int undo(struct invocation *call, struct error *err)
{
	scoped_session *session = NULL;
	scoped_strlist paths = { 0 };
	int result = cli_session(call, true, &session, err) < 0
			     ? -1
			     : export_undo(session, client_record, &paths, err);

	if (result > 0)
		say("%s", err->message);
	for (size_t i = 0; result >= 0 && i < paths.count; i++)
		print_line("took back %s", paths.items[i]);
	return MIN(result, 0);
}

const struct subcommand command_undo = {
	.name = "undo",
	.usage = "",
	.summary = "Take the last export back",
	.details = "It changes nothing if you have edited one of its files since. Repeat it to go "
		   "further.",
	.packs = PACKS_WITH_CLONE,
	.run = undo,
};
