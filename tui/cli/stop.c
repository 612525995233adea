#include "core/session/client.h"
#include "tui/cli/command.h"

static int control(struct invocation *call, struct error *err)
{
	scoped_session *session = NULL;

	if (cli_session(call, true, &session, err) < 0)
		return -1;
	if (call->command == &command_stop)
		return client_stop(session, err);
	return client_send(session,
			   call->command == &command_pause ? REQUEST_PAUSE : REQUEST_UNPAUSE, NULL,
			   err);
}

const struct subcommand command_stop = {
	.name = "stop",
	.summary = "End a running session, and keep its files",
	.details = "Its processes get SIGTERM, then SIGHUP, and after three seconds SIGKILL.",
	.flags = OPENS_DAMAGED,
	.run = control,
};

const struct subcommand command_pause = {
	.name = "pause",
	.summary = "Freeze every process of a running session",
	.run = control,
};

const struct subcommand command_unpause = {
	.name = "unpause",
	.summary = "Let a paused session continue",
	.run = control,
};
