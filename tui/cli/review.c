#include "tui/cli/command.h"
#include "tui/screens/workbench.h"

static int review(struct invocation *call, struct error *err)
{
	scoped_session *session = NULL;
	scoped_settings settings = { 0 };

	if (!output_is_interactive())
		return error_set(err, "review needs a terminal; 'fumehood diff' and 'fumehood "
				      "apply' work without one");
	if (cli_session(call, true, &session, err) < 0 || cli_verify_pack(session, err) < 0 ||
	    settings_load(&settings, err) < 0 || screen_check(err) < 0)
		return -1;
	return workbench_review(&settings, session, err);
}

const struct subcommand command_review = {
	.name = "review",
	.summary = "Choose hunks on the review screen, and apply them",
	.flags = COMPARES_PACK | NEEDS_WORKSPACE | MARKS_USED,
	.run = review,
};
