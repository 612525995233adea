/* The commands that open the review and replay screens, and list their keys. */
#include "core/review/comparison.h"
#include "tui/cli/changes.h"
#include "tui/cli/command.h"
#include "tui/config/settings.h"
#include "tui/screens/replay.h"
#include "tui/screens/workbench.h"
#include "tui/terminal/screen.h"

static int open_comparison(struct comparison *comparison, struct invocation *call,
			   struct error *err)
{
	scoped_session *other = NULL;

	return session_find(&other, cli_value(call, "compare"), call->session->workspace, false,
			    err) < 0
		       ? -1
		       : comparison_open(comparison, call->session->key, other->id, err);
}

static int review(struct invocation *call, struct error *err)
{
	scoped_settings settings = { 0 };
	scoped_comparison comparison = { 0 };
	bool compares = cli_flag(call, "compare");

	if (!output_is_interactive())
		return error_set(err, "review needs a terminal; 'fumehood diff' and 'fumehood "
				      "apply' work without one");
	if (cli_open_session(call, true, err) < 0 || settings_load(&settings, err) < 0 ||
	    screen_check(err) < 0 || (compares && open_comparison(&comparison, call, err) < 0))
		return -1;
	follow_other_sessions(call->session, true);
	return workbench_review(&settings, call->session, cli_flag(call, "new"),
				compares ? comparison.sessions[1]->id : NULL, err);
}

const struct subcommand command_review = {
	.name = "review",
	.summary = "Choose hunks on the review screen, and apply them",
	.options =
		OPTIONS({ "new", 0, NULL, "start with only what changed since your last look" },
			{ "compare", 0, "SESSION", "start by comparing it with another session" }),
	.flags = COMPARES_PACK | NEEDS_WORKSPACE | MARKS_USED | VERIFIES_PACK,
	.run = review,
};

static int replay(struct invocation *call, struct error *err)
{
	scoped_settings settings = { 0 };
	int64_t seq = 0;

	if (cli_flag(call, "event") &&
	    cli_number(call, "--event", cli_value(call, "event"), &seq, err) < 0)
		return -1;
	if (!output_is_interactive())
		return error_set(err,
				 "replay needs a terminal; 'fumehood log' and 'fumehood report' "
				 "work without one");
	if (cli_open_session(call, false, err) < 0 || settings_load(&settings, err) < 0 ||
	    screen_check(err) < 0)
		return -1;
	if (session_is_running(call->session))
		return error_set(err,
				 "session %s is still running; 'fumehood attach -s %s' shows it",
				 call->session->id, call->session->id);
	output_clear_progress();
	return replay_run(&settings, call->session, seq, err);
}

const struct subcommand command_replay = {
	.name = "replay",
	.summary = "Play a finished session or a pack back, in the workbench's panes",
	.options = OPTIONS({ "event", 0, "SEQ", "start paused at that event" }),
	.flags = READS_PACK | VERIFIES_PACK,
	.run = replay,
};

static int keys(struct invocation *call UNUSED, struct error *err)
{
	scoped_settings settings = { 0 };

	if (settings_load(&settings, err) < 0)
		return -1;
	for (enum act act = ACT_NONE + 1; act < ACTS; act++) {
		scoped_free char *name = binding_name(act);

		print_line("%-24s %-18s %s", name, keymap_names(&settings.keymap, act).text,
			   bindings[act].help);
	}
	return 0;
}

const struct subcommand command_keys = {
	.name = "keys",
	.summary = "List the active key bindings",
	.details = "Change them under 'keys' in settings.yaml; see fumehood-settings(5).",
	.flags = NO_SESSION,
	.run = keys,
};
