#include "core/event/event.h"
#include "core/session/client.h"
#include "tui/cli/command.h"

static void print_prompt(const json_t *item)
{
	scoped_event *prompt = journal_event_from_pending(item);
	const struct recorded_decision *decision = &prompt->decision;
	scoped_buffer phrase = { 0 };

	if (prompt->type != EVENT_PROMPT)
		return;
	action_add_phrase(&phrase, &prompt->action);
	if (*decision->why)
		buffer_printf(&phrase, "  (why: %s)", decision->why);
	else if (*decision->rule)
		buffer_printf(&phrase, "  (rule: %s)", decision->rule);
	print_line("%-5jd %s", (intmax_t)prompt->seq, phrase.data);
}

static int pending(struct invocation *call, struct error *err)
{
	scoped_session *session = NULL;
	scoped_ipc_reply reply = { 0 };

	if (cli_session(call, false, &session, err) < 0)
		return -1;
	if (client_send(session, REQUEST_PENDING, &reply, err) < 0 && err->code != ESRCH)
		return -1;
	for (size_t i = 0; i < json_array_size(reply.prompts); i++)
		(cli_flag(call, "json") ? print_json
					: print_prompt)(json_array_get(reply.prompts, i));
	return 0;
}

const struct subcommand command_pending = {
	.name = "pending",
	.usage = "[--json]",
	.summary = "List the prompts that wait for an answer",
	.options = OPTIONS(OPTION_JSON),
	.run = pending,
};
