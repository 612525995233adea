#include "core/policy/remembered.h"
#include "core/session/client.h"
#include "tui/cli/cli.h"

static int answer(struct invocation *call, struct error *err)
{
	const char *verdict = call->operands.items[1];
	const char *scope = cli_flag(call, "scope") ? cli_value(call, "scope") : "once";
	scoped_session *session = NULL;
	json_t *request;
	int64_t id;

	if (cli_number(call, "ID", call->operands.items[0], &id, err) < 0)
		return -1;
	if (text_index((const char *const[]){ "allow", "deny", "mask", NULL }, verdict) < 0)
		return cli_misuse(call, err, "the answer is allow, deny or mask, and not '%s'",
				  verdict);
	if (text_equal(verdict, "mask") &&
	    (cli_flag(call, "note") || cli_flag(call, "pattern") ||
	     (cli_flag(call, "scope") && !text_equal(scope, "session"))))
		return cli_misuse(
			call, err,
			"mask lasts for the session, and takes no note, pattern or other scope");
	if (text_index(scope_names, scope) < 0 &&
	    !(text_equal(scope, "line") && text_equal(verdict, "allow")))
		return cli_misuse(call, err, "--scope is once, session, always or, to allow, line");
	if (cli_flag(call, "pattern") && text_index(scope_names, scope) <= SCOPE_ONCE)
		return cli_misuse(call, err, "--pattern needs --scope session or always");
	if (cli_session(call, true, &session, err) < 0)
		return -1;
	request = json_pack("{ss sI ss ss}", "op", "answer", "prompt", (json_int_t)id, "verdict",
			    verdict, "scope", scope);
	field_set_text(request, "note", cli_value(call, "note"));
	field_set_text(request, "pattern", cli_value(call, "pattern"));
	return client_order(session, request, err);
}

const struct subcommand command_answer = {
	.name = "answer",
	.usage = "ID allow|deny|mask [OPTION...]",
	.summary = "Answer a prompt",
	.details = "The scope 'line' also allows the commands and writes in the rest of its "
		   "command line. 'mask' sends a request with its secrets overwritten, and lasts "
		   "for the session.",
	.options =
		(const struct cli_option[]){
			{ "scope", 0, "SCOPE", "once (the default), line, session or always" },
			{ "note", 0, "TEXT", "tell the process why it is denied" },
			{ "pattern", 0, "PATTERN",
			  "remember this pattern, and not the exact action" },
			{ 0 },
		},
	.operands_min = 2,
	.operands_max = 2,
	.run = answer,
};
