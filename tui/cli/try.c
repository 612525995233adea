/* The command that tests the accepted hunks in a throw-away jail. */
#include <poll.h>
#include <signal.h>
#include <termios.h>

#include "core/event/describe.h"
#include "core/session/client.h"
#include "core/session/try.h"
#include "core/util/progress.h"
#include "tui/cli/command.h"
#include "tui/cli/headless.h"
#include "tui/output/mcp_text.h"

#define READING_TIME_MS 500 /* What is typed sooner was not meant for the prompt. */

static volatile sig_atomic_t interrupt;

static void on_interrupt(int number)
{
	interrupt = number;
	progress_cancel();
}

/* Until the relay forwards these signals, they cancel the start, which then cleans up. */
static void catch_interrupts(void)
{
	static const int numbers[] = { SIGINT, SIGTERM, SIGHUP };
	const struct sigaction action = { .sa_handler = on_interrupt, .sa_flags = SA_RESTART };
	struct sigaction earlier;

	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		if (sigaction(numbers[i], NULL, &earlier) == 0 && earlier.sa_handler != SIG_IGN)
			sigaction(numbers[i], &action, NULL);
}

/* Returns the prompt without the journal's redactions, or NULL if it no longer waits. */
static struct journal_event *find_pending(const struct session *session, int64_t id)
{
	scoped_ipc_reply reply = { 0 };
	struct error ignored;
	json_t *prompt;
	size_t i;

	client_send(session, REQUEST_PENDING, &reply, &ignored);
	json_array_foreach(reply.prompts, i, prompt) {
		if (field_number(prompt, "id") == id)
			return journal_event_from_pending(prompt);
	}
	return NULL;
}

/* The relay waits meanwhile, so the command's output cannot cover the question. */
static void ask_on_terminal(const struct session *session, const struct journal_event *event,
			    int signals)
{
	scoped_event *prompt = find_pending(session, event->seq);
	struct pollfd ready[] = { { signals, POLLIN, 0 }, { STDIN_FILENO, POLLIN, 0 } };
	struct ipc_request request = { .type = REQUEST_ANSWER, .answer.prompt = event->seq };
	scoped_buffer text = { 0 };
	char reply[64] = "";
	struct error err;

	if (!prompt)
		return;
	event_describe(&text, prompt);
	say("waiting to %s", buffer_text(&text));
	mcp_text_print(&prompt->action, say);
	if (prompt->prompt.patterns.count && !action_leak(&prompt->action))
		say("'s' and 'a' save the rule %s", prompt->prompt.patterns.items[0]);
	poll(ready, 1, READING_TIME_MS);
	tcflush(STDIN_FILENO, TCIFLUSH);
	fputs("Allow it? y once, s for this try, a always, or N: ", stderr);
	if (TEMP_FAILURE_RETRY(poll(ready, ARRAY_SIZE(ready), -1)) < 0 || ready[0].revents ||
	    read(STDIN_FILENO, reply, sizeof(reply) - 1) <= 0)
		fputc('\n', stderr);
	request.answer.verdict =
		is_one_of(*reply, "ysa") && reply[1] == '\n' ? ANSWER_ALLOW : ANSWER_DENY;
	request.answer.scope = ANSWER_ONCE;
	if (request.answer.verdict == ANSWER_ALLOW && *reply != 'y')
		request.answer.scope = *reply == 's' ? ANSWER_SESSION : ANSWER_ALWAYS;
	if (client_request(session, &request, NULL, &err) == 0)
		return;
	say("%s", err.message);
	request.answer = (struct ipc_answer){ event->seq, .verdict = ANSWER_DENY };
	client_request(session, &request, NULL, &err);
}

static bool has_terminal(void)
{
	return isatty(STDERR_FILENO) && tcgetpgrp(STDIN_FILENO) == getpgrp();
}

static int try(struct invocation *call, struct error *err)
{
	scoped(try_free) struct try_run run = TRY_RUN_INIT;
	scoped_free char *cwd = cli_flag(call, "workspace") ? NULL : getcwd(NULL, 0);
	scoped_ipc_notice last = { 0 };
	scoped_buffer summary = { 0 };
	const char *ask = cli_value(call, "ask");
	struct try_spec spec = { .argv = &call->operands, .cwd = cwd };
	bool asks;

	spec.ask = has_terminal() ? ASK_WAIT : ASK_DENY;
	if (ask)
		spec.ask = (enum ask_mode)text_index(ask_names, ask);
	asks = spec.ask == ASK_WAIT && has_terminal();
	if (cli_open_session(call, true, err) < 0)
		return -1;
	spec.origin = call->session;
	catch_interrupts();
	if (try_start(&run, &spec, err) < 0)
		return interrupt ? 128 + interrupt : -1;
	output_clear_progress();
	if (!run.result->try.hunks)
		say("nothing is accepted, so this runs on the base alone; see 'fumehood mark'");
	if (!interrupt)
		headless_relay(&run.wire, run.session, 0, asks ? ask_on_terminal : NULL, &last,
			       err);
	if (try_finish(&run, err) < 0)
		return -1;
	if (interrupt)
		return 128 + interrupt;
	if (last.type == NOTICE_NONE)
		return error_set(err, "the supervisor of the try died, and its jail with it");
	if (*last.end.failure)
		say("%s", last.end.failure);
	event_describe_try(&summary, &run.result->try);
	say("try %s", summary.data);
	return last.end.status;
}

const struct subcommand command_try = {
	.name = "try",
	.usage = "[--ask deny|allow|wait] [--] CMD...",
	.summary = "Run a command in a throw-away jail that has only the accepted hunks",
	.details =
		"It has the session's installed dependencies and policy, and changes neither the\n"
		"session nor the workspace. The exit status is CMD's, or 125 if fumehood failed.",
	.options = OPTIONS({ "ask", 0, "deny|allow|wait",
			     "what prompts get; by default wait on a terminal, else deny" }),
	.operands_min = 1,
	.operands_max = SIZE_MAX,
	.flags = RUNS_COMMAND | NEEDS_WORKSPACE | READS_PACK,
	.run = try,
};
