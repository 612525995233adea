#include "tui/screens/replay.h"
#include "tui/cli/command.h"
#include "tui/terminal/screen.h"

static int replay(struct invocation *call, struct error *err)
{
	scoped_session *session = NULL;
	scoped_settings settings = { 0 };
	int64_t seq = 0;

	if (cli_flag(call, "event") &&
	    cli_number(call, "--event", cli_value(call, "event"), &seq, err) < 0)
		return -1;
	if (!output_is_interactive())
		return error_set(err,
				 "replay needs a terminal; 'fumehood log' and 'fumehood report' "
				 "work without one");
	if (cli_session(call, false, &session, err) < 0 || cli_verify_pack(session, err) < 0 ||
	    settings_load(&settings, err) < 0 || screen_check(err) < 0)
		return -1;
	if (session_is_running(session))
		return error_set(err,
				 "session %s is still running; 'fumehood attach -s %s' shows it",
				 session->id, session->id);
	output_clear_progress();
	return replay_run(&settings, session, seq, err);
}

const struct subcommand command_replay = {
	.name = "replay",
	.usage = "[--event SEQ]",
	.summary = "Play a finished session or a pack back, in the workbench's panes",
	.options = OPTIONS({ "event", 0, "SEQ", "start paused at that event" }),
	.flags = READS_PACK,
	.run = replay,
};
