#include "core/session/client.h"
#include "tui/cli/attend.h"
#include "tui/cli/cli.h"
#include "tui/cli/output.h"

static int join(struct invocation *call, bool guest, struct error *err)
{
	scoped_attendance attendance = ATTENDANCE_INIT;
	scoped_session *session = NULL;
	bool interactive = !cli_flag(call, "headless") && output_is_interactive();
	json_t *request;

	if (cli_session(call, guest, &session, err) < 0 ||
	    attend_prepare(&attendance, interactive, err) < 0)
		return -1;
	attendance.guest = guest;
	request =
		json_pack("{ss sb si si}", "op", guest ? "exec" : "attach", "terminal", interactive,
			  "columns", attendance.size.ws_col, "rows", attendance.size.ws_row);
	field_set_list(request, "argv", &call->operands);
	return client_attach(&attendance.wire, session, request, err) < 0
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
