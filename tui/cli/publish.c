#include "core/session/client.h"
#include "tui/cli/command.h"

static int publish(struct invocation *call, struct error *err)
{
	scoped_session *session = NULL;
	bool stop = cli_flag(call, "stop");
	struct ipc_request request;
	uint64_t port;

	if (!text_number(call->operands.items[0], UINT16_MAX, &port) || !port)
		return cli_usage_error(call, err, "PORT is a number from 1 to 65535");
	if (stop)
		request =
			(struct ipc_request){ REQUEST_UNPUBLISH, .unpublish.port = (int64_t)port };
	else
		request = (struct ipc_request){ REQUEST_PUBLISH, .publish.port = (int64_t)port };
	if (cli_session(call, true, &session, err) < 0 ||
	    client_request(session, &request, NULL, err) < 0)
		return -1;
	if (!stop)
		say("the jail's port %d is at localhost:%d until the session ends", (int)port,
		    (int)port);
	return 0;
}

const struct subcommand command_publish = {
	.name = "publish",
	.usage = "[--stop] PORT",
	.summary = "Make a port of the jail reachable on your loopback",
	.options = OPTIONS({ "stop", 0, NULL, "close it again" }),
	.operands_min = 1,
	.operands_max = 1,
	.run = publish,
};
