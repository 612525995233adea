#include "core/session/client.h"
#include "tui/cli/command.h"
#include "tui/cli/foreground.h"

static int join(struct invocation *call, bool is_exec, struct error *err)
{
	scoped_foreground self = { .wire = WIRE_INIT };
	scoped_session *session = NULL;
	bool interactive = !cli_flag(call, "headless") && output_is_interactive();
	struct ipc_request request;
	struct ipc_size size;

	if (cli_session(call, is_exec, &session, err) < 0 ||
	    foreground_prepare(&self, interactive, err) < 0)
		return -1;
	self.is_exec = is_exec;
	size = (struct ipc_size){ self.size.ws_col, self.size.ws_row };
	if (is_exec)
		request = (struct ipc_request){ REQUEST_EXEC,
						.exec = { interactive, size, call->operands } };
	else
		request = (struct ipc_request){ REQUEST_ATTACH, .attach = size };
	return client_attach(&self.wire, session, &request, err) < 0 ? -1
								     : foreground_run(&self, err);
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
	.summary = "Open the workbench on a running session",
	.details = "Several terminals can be attached. The one that types last sets the size.",
	.flags = MARKS_USED_IF_RUNNING,
	.run = attach,
};

const struct subcommand command_exec = {
	.name = "exec",
	.usage = "[--headless] [--] CMD...",
	.summary = "Run another command in a running jail",
	.details =
		"The same rules apply to it. The exit status is CMD's, or 125 if fumehood failed.",
	.options =
		OPTIONS({ "headless", 0, NULL, "relay stdin, stdout and stderr, with no screen" }),
	.operands_min = 1,
	.operands_max = SIZE_MAX,
	.flags = RUNS_COMMAND | MARKS_USED_IF_RUNNING,
	.run = exec,
};
