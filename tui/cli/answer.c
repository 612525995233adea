#include "core/session/client.h"
#include "tui/cli/command.h"

static int answer(struct invocation *call, struct error *err)
{
	int verdict = text_index(answer_verdict_names, call->operands.items[1]);
	int scope = cli_flag(call, "scope")
			    ? text_index(answer_scope_names, cli_value(call, "scope"))
			    : ANSWER_ONCE;
	struct ipc_answer given = { .note = cli_value(call, "note"),
				    .pattern = cli_value(call, "pattern") };
	scoped_session *session = NULL;

	if (cli_number(call, "ID", call->operands.items[0], &given.prompt, err) < 0)
		return -1;
	if (verdict < 0)
		return cli_usage_error(call, err, "the answer is allow, deny or mask, and not '%s'",
				       call->operands.items[1]);
	if (verdict == ANSWER_MASK &&
	    (given.note || given.pattern || (cli_flag(call, "scope") && scope != ANSWER_SESSION)))
		return cli_usage_error(
			call, err,
			"mask lasts for the session, and takes no note, pattern or other scope");
	if (scope < 0 || (scope == ANSWER_LINE && verdict != ANSWER_ALLOW))
		return cli_usage_error(call, err,
				       "--scope is once, session, always or, to allow, line");
	if (given.pattern && scope != ANSWER_SESSION && scope != ANSWER_ALWAYS)
		return cli_usage_error(call, err, "--pattern needs --scope session or always");
	if (cli_session(call, true, &session, err) < 0)
		return -1;
	given.verdict = (enum answer_verdict)verdict;
	given.scope = (enum answer_scope)scope;
	return client_request(session,
			      &(struct ipc_request){ .type = REQUEST_ANSWER, .answer = given },
			      NULL, err);
}

const struct subcommand command_answer = {
	.name = "answer",
	.usage = "ID allow|deny|mask [OPTION...]",
	.summary = "Answer a prompt",
	.details = "The scope 'line' also allows the commands and writes in the rest of its "
		   "command line. 'mask' sends a request with its secrets overwritten, and lasts "
		   "for the session.",
	.options = OPTIONS(
		{ "scope", 0, "SCOPE", "once (the default), line, session or always" },
		{ "note", 0, "TEXT", "tell the process why it is denied" },
		{ "pattern", 0, "PATTERN", "remember this pattern, and not the exact action" }),
	.operands_min = 2,
	.operands_max = 2,
	.run = answer,
};
