/* The command that makes a new session from another. */
#include "core/session/fork.h"
#include "tui/cli/command.h"

static int run_fork(struct invocation *call, struct error *err)
{
	const char *at = cli_value(call, "at");
	struct fork_spec spec = { .name = cli_value(call, "name"), .is_earlier = at != NULL };
	scoped_fork_result result = { 0 };

	if ((at && cli_number(call, "--at", at, &spec.checkpoint, err) < 0) ||
	    cli_open_session(call, true, err) < 0 ||
	    fork_session(&result, call->session, &spec, err) < 0)
		return -1;
	output_clear_progress();
	print_line("%s", result.session->id);
	say_each("", &result.notices);
	say("forked session %s; to start the fork: fumehood resume -s %s", call->session->id,
	    spec.name ?: result.session->id);
	return 0;
}

const struct subcommand command_fork = {
	.name = "fork",
	.usage = "[--name NAME] [--at CHECKPOINT]",
	.summary = "Make a new, stopped session from another, and print its id",
	.details = "It has the other's files, dependencies, git state, marks and conversations.\n"
		   "When you resume it, an assistant continues its conversation.",
	.options = OPTIONS({ "name", 0, "NAME", "name the new session, for -s" },
			   { "at", 0, "CHECKPOINT", "take the files and git from a checkpoint" }),
	.flags = NEEDS_WORKSPACE | READS_PACK,
	.run = run_fork,
};
