#include "core/supervisor/mcp_calls.h"

#include <stdio.h>

#include "core/net/mcp_protocol.h"
#include "core/supervisor/mcp_definitions.h"
#include "core/supervisor/mcp_excerpt.h"
#include "core/supervisor/passed_secrets.h"
#include "core/util/clock.h"

#define RECORDED_ARGUMENTS_MAX (64 << 10)
#define PARSED_BYTES_MAX (8 * MCP_BODY_MAX) /* It admits all that the filter does. */
#define HELD_BYTES_MAX (12 * MCP_BODY_MAX)  /* In all the requests that wait for a verdict. */
#define PROBLEMS_MAX 1000		    /* Of each type of event, in one run. */
#define PROBLEM_BYTES_MAX 1024
#define LEAKS_NAMED_MAX 8

struct mcp_calls {
	struct mcp_calls_spec spec;
	struct mcp_definitions definitions;
	struct buffer pieces;
	struct table questions; /* By the gateway's number for each. */
	size_t held_bytes, errors, findings;
	int64_t serial;
};

/* A request, from the gateway's question until its denial or its result. */
struct question {
	struct mcp_calls *owner;
	int64_t number;
	struct action action;
	struct tool_check check;
	size_t bytes;
	int64_t seq, allowed_ms; /* Both are 0 while it waits. */
	char *suspicion;
	bool is_over_http; /* Its secrets have had their verdicts and alerts with the request. */
	bool is_withdrawn; /* It has left the table, and is freed by the queue's reply. */
};

static void question_free(struct question *question)
{
	action_free(&question->action);
	tool_check_free(&question->check);
	free(question->suspicion);
	free(question);
}

static char *redacted_start(const struct mcp_calls *self, const struct buffer *text, size_t limit)
{
	struct buffer start = { 0 };

	redact_start(self->spec.redactor, &start, buffer_text(text), text->length, limit,
		     REDACT_TEXT);
	return buffer_take(&start);
}

/* Returns the event's seq, or 0 if there have been too many. */
static int64_t record_problem(struct mcp_calls *self, enum event_type type,
			      const struct mcp_report *report, const char *message)
{
	size_t *count = type == EVENT_MCP_ERROR ? &self->errors : &self->findings;

	if (++*count == PROBLEMS_MAX + 1)
		recorder_notice(self->spec.recorder,
				"this run has %d %s events, and records no more", PROBLEMS_MAX,
				event_kinds[type].name);
	if (*count > PROBLEMS_MAX)
		return 0;
	return recorder_add(
		self->spec.recorder,
		EVENT_OF(type, .mcp_problem = { report->server, report->tool, message }));
}

/* The alert leaves the details to the event, so that a flood is one alert with a count. */
static void report_error(struct mcp_calls *self, const struct mcp_report *report,
			 const char *problem, const char *summary)
{
	scoped_free char *message = xasprintf("the MCP server %s: %s", report->server, summary);
	struct alert alert = ALERT_OF_FAILURE("protocol", SEVERITY_MEDIUM, message);

	alert.events[0] = record_problem(self, EVENT_MCP_ERROR, report, problem);
	alerts_raise_or_count(self->spec.alerts, &alert);
}

static void send_verdict(const struct mcp_calls *self, int64_t number, const char *refusal)
{
	struct gateway_order order = { .kind = ORDER_MCP_VERDICT,
				       .id = (uint64_t)number,
				       .status = refusal ? HTTP_FORBIDDEN : 0 };

	snprintf(order.text, sizeof(order.text), "%s", refusal ?: "");
	gateway_send(self->spec.gateway, &order, NULL, 0);
}

static void alert_leak(const struct question *question, int64_t seq,
		       const struct decision *decision)
{
	const struct mcp_action *mcp = &question->action.mcp;
	const bool is_allowed = decision->verdict == VERDICT_ALLOW;
	scoped_free char *message =
		xasprintf("a secret (%s) was %s the MCP server %s", mcp->leak,
			  is_allowed ? "let through to" : "stopped on its way to", mcp->server);

	alerts_raise_or_count(question->owner->spec.alerts,
			      &(struct alert){ mcp->leak_is_decoy ? "decoy" : "leak", message,
					       SEVERITY_HIGH,
					       .events = { question->action.command, seq },
					       .cause = mcp->leak_is_decoy ? CAUSE_SUSPECT
							: is_allowed	   ? CAUSE_ALLOWED
									   : CAUSE_BLOCKED });
}

/* Other calls may be waiting only because of the change that has just been approved. */
static void refresh_waiting(struct mcp_calls *self)
{
	table_foreach(entry, &self->questions) {
		struct question *other = entry->value;

		mcp_definitions_refresh(&self->definitions, &other->action.mcp, &other->check);
	}
}

/* Keeps only what the result's event needs. */
static void await_result(struct question *question, int64_t seq)
{
	const struct action names = { .type = ACTION_MCP,
				      .mcp.server = question->action.mcp.server,
				      .mcp.tool = question->action.mcp.tool };
	const struct action kept = action_copy(&names);

	action_free(&question->action);
	tool_check_free(&question->check);
	question->action = kept;
	question->seq = seq;
	question->allowed_ms = clock_steady_ms();
}

static void on_decision(void *context, const struct decision *given)
{
	struct question *question = context;
	struct mcp_calls *self = question->owner;
	const struct mcp_action *mcp = &question->action.mcp;
	struct decision decision = *given;
	struct error err;
	bool goes_ahead;
	int64_t seq;

	self->held_bytes -= question->bytes;
	if (question->is_withdrawn)
		decision = (struct decision){ .why = "it was cancelled", .prompt = given->prompt };
	else if (decision.verdict == VERDICT_ALLOW &&
		 ((mcp->operation == MCP_CALL &&
		   mcp_definitions_approve(&self->definitions, mcp, &question->check, given, &err) <
			   0) ||
		  approvals_count_call(self->spec.approvals, mcp, &err) < 0))
		decision = (struct decision){ .why = err.message, .prompt = given->prompt };
	goes_ahead = approvals_record_as(self->spec.approvals, &question->action, &decision, &seq);
	if (mcp->leak && !question->is_over_http)
		alert_leak(question, seq, &decision);
	if (goes_ahead && seq > 0) {
		send_verdict(self, question->number, NULL);
		if (mcp->pinned)
			refresh_waiting(self);
		await_result(question, seq);
		return;
	}
	if (decision.verdict == VERDICT_ALLOW)
		decision = (struct decision){ .why = "the session has been stopped" };
	if (!question->is_withdrawn) {
		scoped_free char *refusal = action_refusal(&question->action, &decision);

		send_verdict(self, question->number, refusal);
		table_remove(&self->questions, NUMBER_KEY(question->number));
	}
	question_free(question);
}

static bool is_alive(void *context)
{
	return !((const struct question *)context)->is_withdrawn;
}

/* jansson refuses an integer that does not fit in 64 bits, unless it reads it as a real. */
static json_t *parse(const char *text, size_t length)
{
	const size_t flags = JSON_ALLOW_NUL | JSON_REJECT_DUPLICATES;

	if (mcp_parsed_bytes(text, length) > PARSED_BYTES_MAX)
		return NULL;
	return json_loadb(text, length, flags, NULL)
		       ?: json_loadb(text, length, flags | JSON_DECODE_INT_AS_REAL, NULL);
}

/* An answer for the session covers the same secrets on their way to the same tool. */
static void set_leak(struct question *question, const struct mcp_report *report)
{
	const struct mcp_calls *self = question->owner;
	struct mcp_action *mcp = &question->action.mcp;
	struct hasher *hasher = hasher_new();
	struct buffer names = { 0 };
	struct digest id;
	size_t count = 0;

	for (size_t i = 0; i < report->leaks.count; i++) {
		const char *name = report->leaks.items[i];
		const char *hash =
			i < report->leak_hashes.count ? report->leak_hashes.items[i] : "";

		if (passed_secrets_have(self->spec.environment, self->spec.redactor, name, hash))
			continue;
		if (count++ < LEAKS_NAMED_MAX)
			buffer_printf(&names, "%s%.128s", names.length ? ", " : "", name);
		mcp->leak_is_decoy |= text_starts(name, DECOY_NAME_START);
		hasher_add_text(hasher, hash);
	}
	hasher_add_text(hasher, mcp->identity);
	hasher_add_text(hasher, mcp_operation_names[mcp->operation]);
	hasher_add_text(hasher, mcp->tool);
	id = hasher_finish(hasher);
	if (!count)
		return;
	mcp->leak = buffer_take(&names);
	mcp->leak_id = xasprintf("%s%s", question->is_over_http ? LEAK_ID_ALLOWED : "", id.hex);
}

/* Counts more memory towards a question, and fails if too much is held. */
static int charge(struct question *question, size_t bytes, struct error *err)
{
	struct mcp_calls *self = question->owner;

	question->bytes += bytes;
	self->held_bytes += bytes;
	if (self->held_bytes > HELD_BYTES_MAX || self->questions.count > MCP_QUESTIONS_MAX)
		return error_set(err,
				 "too many requests are waiting; try again when some have ended");
	return 0;
}

static size_t bytes_of(const json_t *value)
{
	scoped_free char *text = json_dumps(value, JSON_COMPACT);

	return text ? mcp_parsed_bytes(text, strlen(text)) : 0;
}

/* Fills in the action. On failure, the request is to be refused. */
static int read_question(struct question *question, const struct mcp_report *report,
			 const struct buffer *body, struct error *err)
{
	struct mcp_calls *self = question->owner;
	struct mcp_action *mcp = &question->action.mcp;
	scoped_json *definition = NULL;

	mcp->operation = report->operation;
	mcp->server = xstrdup(report->server);
	mcp->tool = xstrdup(report->tool);
	mcp->identity = xstrndup(report->identity, HASH_LENGTH);
	mcp->serial = ++self->serial;
	if (report->leaks.count)
		set_leak(question, report);
	if (report->withheld.count || report->withholds_all)
		mcp->warning = xstrdup(MCP_WITHHELD_WARNING);
	if (charge(question, mcp_parsed_bytes(body->data, body->length), err) < 0)
		return -1;
	mcp->whole_arguments = body->length ? parse(body->data, body->length) : json_object();
	if (json_is_object(mcp->whole_arguments))
		mcp->arguments =
			mcp_excerpt_withholding(self->spec.redactor, mcp->whole_arguments, report,
						RECORDED_ARGUMENTS_MAX, &mcp->shortened);
	if (*report->refusal)
		return error_set(err, "%s", report->refusal);
	if (!mcp->arguments)
		return error_set(err,
				 "its arguments cannot be read; they must be an object with no "
				 "NUL in a key, half of a surrogate pair or infinite number");
	if (!hash_is_digest(mcp->identity))
		return error_set(err, "its server is not known");
	if (mcp->operation != MCP_CALL)
		return 0;
	definition = *report->definition ? parse(report->definition, strlen(report->definition))
					 : json_object();
	if (!*mcp->tool || !json_is_object(definition))
		return error_set(err, "the tool's name or definition cannot be read");
	if (mcp_definitions_check(&self->definitions, mcp, definition, &question->check, err) < 0)
		return -1;
	return charge(question,
		      bytes_of(mcp->arguments) + bytes_of(mcp->definition) + bytes_of(mcp->pinned),
		      err);
}

static void on_ask(struct mcp_calls *self, const struct mcp_report *report,
		   const struct buffer *body, const struct action *origin)
{
	struct question *question;
	struct error err;

	if (table_has(&self->questions, NUMBER_KEY(report->question)))
		return;
	question = xcalloc(1, sizeof(*question));
	*question =
		(struct question){ self, report->question,
				   .action = { ACTION_MCP, origin->pid, origin->command,
					       origin->by_assistant, .by_user = origin->by_user } };
	question->is_over_http = action_is_network(origin);
	table_put(&self->questions, NUMBER_KEY(question->number), question);
	if (read_question(question, report, body, &err) < 0)
		on_decision(question, &(struct decision){ .why = err.message });
	else
		approvals_submit(self->spec.approvals,
				 (struct approval_request){ &question->action, 0, is_alive,
							    on_decision, question });
}

/* Ends a question that has left the table. */
static void finish(struct question *question, struct mcp_result_event result)
{
	question->is_withdrawn = true;
	if (!question->seq)
		return;
	result.call = question->seq;
	result.server = question->action.mcp.server;
	result.tool = question->action.mcp.tool;
	result.duration_ms = clock_steady_ms() - question->allowed_ms;
	result.suspicion = question->suspicion;
	recorder_add(question->owner->spec.recorder,
		     EVENT_OF(EVENT_MCP_RESULT, .mcp_result = result));
	question_free(question);
}

static void withdraw(void *question)
{
	finish(question, (struct mcp_result_event){ .cancelled = true });
}

static void on_end(struct mcp_calls *self, const struct mcp_report *report,
		   const struct buffer *body)
{
	struct question *question = table_remove(&self->questions, NUMBER_KEY(report->question));
	scoped_free char *text = redacted_start(self, body, MCP_EXCERPT_MAX);

	if (question && report->kind == MCP_WITHDRAW)
		withdraw(question);
	else if (question)
		finish(question, (struct mcp_result_event){ .bytes = report->bytes,
							    .is_error = report->is_error,
							    .text = text });
}

static void report_unchecked(struct mcp_calls *self, const struct mcp_report *report,
			     const char *cause)
{
	scoped_free char *message =
		xasprintf("the arguments of the MCP tool %s/%s are not checked: %s", report->server,
			  report->tool, cause);
	struct alert alert = ALERT_OF_FAILURE("protocol", SEVERITY_MEDIUM, message);

	if (report->finding == MCP_FOUND_UNLISTED)
		alert.severity = SEVERITY_LOW;
	alert.events[0] = record_problem(self, EVENT_MCP_ERROR, report, cause);
	if (alert.events[0])
		alerts_raise_or_count(self->spec.alerts, &alert);
}

/* The detector of prompt injections raises the alert, when it sees the event. */
static void on_finding(struct mcp_calls *self, const struct mcp_report *report,
		       const struct buffer *body)
{
	struct question *question = table_get(&self->questions, NUMBER_KEY(report->question));
	scoped_free char *text = redacted_start(self, body, PROBLEM_BYTES_MAX);
	const bool is_unchecked =
		report->finding == MCP_FOUND_UNCHECKABLE || report->finding == MCP_FOUND_UNLISTED;

	if (report->finding != MCP_FOUND_IN_RESULT) {
		scoped_free char *warning = xasprintf(
			is_unchecked ? "its arguments are not checked: %s"
				     : "possible prompt injection: its definition has had %s",
			text);

		mcp_definitions_warn(&self->definitions, report->server, report->tool, warning);
	}
	if (is_unchecked)
		report_unchecked(self, report, text);
	else if (report->finding == MCP_FOUND_IN_RESULT && question && question->seq)
		question->suspicion = question->suspicion ?: xstrdup(text);
	else
		record_problem(self, EVENT_MCP_FINDING, report, text);
}

static void on_listed(struct mcp_calls *self, const struct mcp_report *report,
		      const struct buffer *body)
{
	scoped_json *tools = NULL;
	struct error err;

	if (mcp_definitions_skip_list(&self->definitions, report, body))
		return;
	tools = parse(buffer_text(body), body->length);
	if (mcp_definitions_listed(&self->definitions, report, tools, &err) < 0)
		report_error(self, report, err.message,
			     "its tools were not compared with their pins");
}

static void on_error(struct mcp_calls *self, const struct mcp_report *report,
		     const struct buffer *body)
{
	scoped_free char *problem = redacted_start(self, body, PROBLEM_BYTES_MAX);

	if (report->is_stray)
		record_problem(self, EVENT_MCP_ERROR, report, problem);
	else
		report_error(self, report, problem, "a message to or from it was refused");
}

void mcp_calls_handle(struct mcp_calls *self, const struct gateway_report *piece,
		      const struct action *origin)
{
	const struct action launch = { .command = (int64_t)piece->id };
	scoped_buffer body = { 0 };
	struct mcp_report report;

	if (!mcp_report_receive(&self->pieces, piece, &report, &body))
		return;
	switch (report.kind) {
	case MCP_ASK:
		on_ask(self, &report, &body, origin ?: &launch);
		break;
	case MCP_WITHDRAW:
	case MCP_RESULT:
		on_end(self, &report, &body);
		break;
	case MCP_LISTED:
		on_listed(self, &report, &body);
		break;
	case MCP_FINDING:
		on_finding(self, &report, &body);
		break;
	case MCP_ERROR:
		on_error(self, &report, &body);
		break;
	}
	schema_free(mcp_report_schema(), &report);
}

struct mcp_calls *mcp_calls_new(struct mcp_calls_spec spec)
{
	struct mcp_calls *self = xcalloc(1, sizeof(*self));

	*self = (struct mcp_calls){ spec, .definitions = { spec.session, spec.recorder,
							   spec.redactor, .alerts = spec.alerts } };
	return self;
}

void mcp_calls_close_all(struct mcp_calls *self)
{
	buffer_free(&self->pieces);
	/* An event can stop the session, which takes other questions out of the table. */
	for (struct table_entry *first; (first = table_next(&self->questions, NULL));) {
		const struct question *question = first->value;

		withdraw(table_remove(&self->questions, NUMBER_KEY(question->number)));
	}
}
