/* The command that lets ssh, and editors that work over it, into a running jail. */
#include "core/ipc/wire.h"
#include "core/sandbox/sshd.h"
#include "core/session/client.h"
#include "core/session/ssh_client.h"
#include "tui/cli/command.h"
#include "tui/cli/headless.h"

static int relay(const struct session *session, struct error *err)
{
	const struct ipc_request request = { .type = REQUEST_SSH };
	scoped_ipc_notice first = { 0 }, last = { 0 };
	scoped_wire wire = WIRE_INIT;

	if (ssh_client_check(getppid(), session, err) < 0 ||
	    client_attach(&wire, session, &request, err) < 0 ||
	    client_await_attached(&wire, &first, err) < 0 ||
	    headless_relay(&wire, session, -1, NULL, &last, err) < 0)
		return -1;
	return last.end.status;
}

static int ssh_config(struct invocation *call, struct error *err)
{
	scoped_buffer block = { 0 };
	scoped_free char *sshd = NULL;
	const char *id;

	if (cli_open_session(call, false, err) < 0)
		return -1;
	if (cli_flag(call, "proxy"))
		return relay(call->session, err);
	if (ssh_client_block(&block, call->session, err) < 0)
		return -1;
	id = call->session->id;
	fputs(block.data, stdout);
	fflush(stdout);
	if (isatty(STDOUT_FILENO))
		say("put this at the top of ~/.ssh/config; then run 'ssh " SSH_HOST_PREFIX
		    "%s', or open %s on that host in your editor",
		    id, call->session->workspace);
	sshd = sshd_find(SSHD_ON_HOST, getenv("PATH"), err);
	if (!sshd)
		say("%s", err->message);
	if (!session_is_running(call->session))
		say("session %s is not running; the block works after 'fumehood resume'", id);
	return 0;
}

const struct subcommand command_ssh_config = {
	.name = "ssh-config",
	.summary = "Print a Host block that lets ssh and editors into the jail",
	.details =
		"Put it at the top of ~/.ssh/config, since ssh uses the first value that it finds.",
	.options =
		OPTIONS({ "proxy", 0, NULL, "relay one connection; the block has ssh run this" }),
	.run = ssh_config,
};
