/* The commands that control a running session and answer its prompts. */
#include "core/event/describe.h"
#include "core/policy/mcp_pattern.h"
#include "core/policy/remembered.h"
#include "core/session/client.h"
#include "core/session/pending.h"
#include "core/session/publishing.h"
#include "core/util/path.h"
#include "tui/cli/command.h"
#include "tui/output/format.h"
#include "tui/output/mcp_text.h"

static int control(struct invocation *call, struct error *err)
{
	if (cli_open_session(call, true, err) < 0)
		return -1;
	if (call->command == &command_stop)
		return client_stop(call->session, err);
	return client_send(call->session,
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

static int publish(struct invocation *call, struct error *err)
{
	struct port_mapping mapping;
	scoped_free char *where = NULL;
	struct error why;

	if (port_mapping_parse(&mapping, call->operands.items[0], &why) < 0)
		return cli_usage_error(call, err, "%s", why.message);
	if (cli_open_session(call, true, err) < 0)
		return -1;
	if (cli_flag(call, "stop"))
		return publishing_stop(call->session, mapping, err);
	if (!(where = publishing_start(call->session, mapping, err)))
		return -1;
	say("%s", where);
	return 0;
}

const struct subcommand command_publish = {
	.name = "publish",
	.usage = "[--stop] [HOST_PORT:]PORT",
	.summary = "Make a port of the jail reachable on your loopback",
	.details = "If the port on the host is taken, a free one nearby is used. It stays open "
		   "until the run ends.",
	.options = OPTIONS({ "stop", 0, NULL, "close it again" }),
	.operands_min = 1,
	.operands_max = 1,
	.run = publish,
};

/* `session` is NULL if the list has only one session's prompts. */
static void print_prompt(const json_t *item, const struct session *session)
{
	scoped_event *prompt = journal_event_from_pending(item);
	const struct recorded_decision *decision = &prompt->decision;
	scoped_buffer phrase = { 0 };

	if (prompt->type != EVENT_PROMPT)
		return;
	if (session)
		buffer_printf(&phrase, "%s%sin %s: ", session->name ?: "", session->name ? " " : "",
			      path_base(session->workspace));
	action_add_phrase(&phrase, &prompt->action);
	event_describe_outcome(&phrase, prompt);
	if (*decision->why)
		buffer_printf(&phrase, "  (why: %s)", decision->why);
	else if (*decision->rule)
		buffer_printf(&phrase, "  (rule: %s)", decision->rule);
	print_line("%s%s%-5jd %s", session ? session->id : "", session ? "  " : "",
		   (intmax_t)prompt->seq, phrase.data);
	mcp_text_print(&prompt->action, print_line);
}

static void print_prompts(const struct invocation *call, const struct session *session,
			  const json_t *prompts)
{
	for (size_t i = 0; i < json_array_size(prompts); i++) {
		json_t *item = json_array_get(prompts, i);

		field_set_text(item, "session", session->id);
		field_set_text(item, "session_name", session->name);
		field_set_text(item, "workspace", session->workspace);
		if (cli_flag(call, "json"))
			print_json(item);
		else
			print_prompt(item, cli_flag(call, "all") ? session : NULL);
	}
}

static int pending_everywhere(struct invocation *call, struct error *err)
{
	scoped_pending_list list = { 0 };
	size_t count = 0;

	if (cli_flag(call, "session") || cli_flag(call, "workspace"))
		return cli_usage_error(call, err,
				       "--all covers every session, and takes no -s or -C");
	if (pending_list_read(&list, 0, err) < 0)
		return -1;
	array_foreach(const struct pending_prompts, item, list.items, list.count) {
		print_prompts(call, item->session, item->prompts);
		count += json_array_size(item->prompts);
		if (!item->prompts)
			say("session %s does not respond, so its prompts are missing; it may be "
			    "starting or ending, or its supervisor may be suspended",
			    item->session->id);
	}
	say_each("", &list.all.unreadable);
	fflush(stdout);
	if (count && !cli_flag(call, "json"))
		say("to answer one, give its first two columns: fumehood answer -s SESSION ID "
		    "allow|deny");
	return 0;
}

static int pending(struct invocation *call, struct error *err)
{
	scoped_ipc_reply reply = { 0 };

	if (cli_flag(call, "all"))
		return pending_everywhere(call, err);
	if (cli_open_session(call, false, err) < 0)
		return -1;
	if (client_send(call->session, REQUEST_PENDING, &reply, err) < 0 && err->code != ESRCH)
		return -1;
	print_prompts(call, call->session, reply.prompts);
	return 0;
}

const struct subcommand command_pending = {
	.name = "pending",
	.summary = "List the prompts that wait for an answer",
	.options = OPTIONS({ "all", 0, NULL, "of every running session, in any workspace" },
			   OPTION_JSON),
	.run = pending,
};

/* Ids repeat between sessions, and the user may have read this one in `pending --all`. */
static int check_unambiguous(const struct session *chosen, int64_t id, struct error *err)
{
	scoped_pending_list list = { 0 };

	if (pending_list_read(&list, id, err) < 0)
		return -1;
	array_foreach(const struct pending_prompts, item, list.items, list.count) {
		bool may_wait = !item->prompts;

		for (size_t i = 0; i < json_array_size(item->prompts); i++)
			may_wait |= field_number(json_array_get(item->prompts, i), "id") == id;
		if (may_wait && !text_equal(item->session->id, chosen->id))
			return error_set(
				err,
				"session %s, in %s, has a prompt %jd; choose a session from "
				"'fumehood pending --all' with -s",
				item->session->id, item->session->workspace, (intmax_t)id);
	}
	return 0;
}

static int answer(struct invocation *call, struct error *err)
{
	int verdict = text_index(answer_verdict_names, call->operands.items[1]);
	const bool whole_server = cli_flag(call, "server");
	int scope = text_index(answer_scope_names, cli_value(call, "scope")
							   ?: whole_server ? "session"
									   : "once");
	struct ipc_answer given = { .note = cli_value(call, "note"),
				    .pattern = cli_value(call, "pattern"),
				    .whole_server = whole_server };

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
	if (scope == ANSWER_LINE && verdict != ANSWER_ALLOW)
		return cli_usage_error(call, err, "--scope line can only allow");
	if (given.pattern && scope != ANSWER_SESSION && scope != ANSWER_ALWAYS)
		return cli_usage_error(call, err, "--pattern needs --scope session or always");
	if (whole_server && (given.pattern || verdict == ANSWER_MASK || scope == ANSWER_ONCE ||
			     scope == ANSWER_LINE))
		return cli_usage_error(call, err,
				       "--server allows or denies for the session or always, and "
				       "takes no pattern");
	if (cli_open_session(call, true, err) < 0)
		return -1;
	if (!cli_flag(call, "session") && !cli_flag(call, "workspace") &&
	    check_unambiguous(call->session, given.prompt, err) < 0)
		return -1;
	given.verdict = (enum answer_verdict)verdict;
	given.scope = (enum answer_scope)scope;
	return client_request(call->session,
			      &(struct ipc_request){ .type = REQUEST_ANSWER, .answer = given },
			      NULL, err);
}

const struct subcommand command_answer = {
	.name = "answer",
	.usage = "ID allow|deny|mask [OPTION...]",
	.summary = "Answer a prompt",
	.details = "The scope 'line' also allows the rest of the line's commands and writes.\n"
		   "'mask' sends a request with its secrets overwritten, for the whole session.",
	.options = OPTIONS(
		{ "scope", 0, "once|line|session|always", "how long it lasts; by default once" },
		{ "note", 0, "TEXT", "tell the process why it is denied" },
		{ "pattern", 0, "PATTERN", "remember this pattern, and not the exact action" },
		{ "server", 0, NULL, "cover every tool of the prompt's MCP server" }),
	.operands_min = 2,
	.operands_max = 2,
	.run = answer,
};

/* Adds the saved patterns that `given` names. That of an MCP rule may lack its digest. */
static void find_patterns(const json_t *list, const char *given, struct strlist *out)
{
	for (size_t i = 0; i < json_array_size(list); i++) {
		const json_t *rule = json_array_get(list, i);
		scoped_free char *match = field_bytes(rule, "match");

		if (text_equal(match, given)) {
			strlist_free(out);
			strlist_add(out, match);
			return;
		}
		if (match && field_is(rule, "type", action_names[ACTION_MCP]) &&
		    text_starts(match, given) && mcp_pattern_unbound_length(match) == strlen(given))
			strlist_add_once(out, match);
	}
}

static int rules(struct invocation *call, struct error *err)
{
	const char *pattern = cli_value(call, "revoke");
	scoped_json *list = NULL;
	scoped_strlist found = { 0 };

	if (cli_open_session(call, pattern != NULL, err) < 0 ||
	    !(list = remembered_list(call->session, err)))
		return -1;
	if (pattern)
		find_patterns(list, pattern, &found);
	if (found.count > 1)
		return error_set(err, "'%s' names %zu rules; write one in full, such as '%s'",
				 pattern, found.count, found.items[0]);
	for (size_t i = 0; i < json_array_size(list); i++) {
		json_t *rule = json_array_get(list, i);
		scoped_free char *match = field_bytes(rule, "match");
		scoped_buffer row = { 0 };

		if (!pattern) {
			format_rule(&row, rule);
			cli_print(call, rule, "%s", row.data);
		} else if (found.count && text_equal(match, found.items[0]) &&
			   client_revoke(call->session, rule, err) < 0) {
			return -1;
		}
	}
	if (pattern && !found.count)
		return error_set(
			err, "no remembered rule has the pattern '%s'; 'fumehood rules' lists them",
			pattern);
	return 0;
}

const struct subcommand command_rules = {
	.name = "rules",
	.usage = "[--json | --revoke PATTERN]",
	.summary = "List remembered answers, or revoke one",
	.options = OPTIONS(OPTION_JSON, { "revoke", 0, "PATTERN",
					  "forget the rule with this pattern, at once" }),
	.run = rules,
};
