#include "core/session/client.h"
#include "tui/cli/attend.h"
#include "tui/cli/cli.h"
#include "tui/cli/output.h"

static int join(struct invocation *call, bool guest, struct error *err)
{
	scoped_attendance attendance = ATTENDANCE_INIT;
	scoped_session *session = NULL;
	bool interactive = !cli_flag(call, "headless") && output_is_interactive();
	struct ipc_request request;
	struct ipc_size size;

	if (cli_session(call, guest, &session, err) < 0 ||
	    attend_prepare(&attendance, interactive, err) < 0)
		return -1;
	attendance.guest = guest;
	size = (struct ipc_size){ attendance.size.ws_col, attendance.size.ws_row };
	if (guest)
		request = (struct ipc_request){ REQUEST_EXEC,
						.exec = { interactive, size, call->operands } };
	else
		request = (struct ipc_request){ REQUEST_ATTACH, .attach = size };
	return client_attach(&attendance.wire, session, &request, err) < 0
		       ? -1
		       : attend(&attendance, err);
}

static int attach(struct invocation *call, struct error *err)
{
	if (!output_is_interactive())
		return error_set(
			err, "attach needs a terminal; 'fumehood log --follow' works without one");
	return join(call, false, err);
}

static int exec(struct invocation *call, struct error *err)
{
	return join(call, true, err);
}

const struct subcommand command_attach = {
	.name = "attach",
	.usage = "",
	.summary = "Open the workbench on a running session",
	.details = "Several terminals can be attached. The one that types last sets the size.",
	.run = attach,
};

const struct subcommand command_exec = {
	.name = "exec",
	.usage = "[--headless] [--] CMD...",
	.summary = "Run another command in a running jail",
	.details =
		"The same rules apply to it. The exit status is CMD's, or 125 if fumehood failed.",
	.options =
		(const struct cli_option[]){
			{ "headless", 0, NULL, "relay stdin, stdout and stderr, with no screen" },
			{ 0 },
		},
	.operands_min = 1,
	.operands_max = SIZE_MAX,
	.runs_command = true,
	.run = exec,
};
