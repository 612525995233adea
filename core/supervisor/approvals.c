#include "core/supervisor/approvals.h"

#include "core/ipc/wire.h"
#include "core/supervisor/approver.h"
#include "core/util/loop.h"

#define PROMPTS_MAX 1000
#define PENDING_BYTES_MAX (FRAME_BYTES_MAX / 2)
#define LIVENESS_PERIOD_MS 200

struct request_list {
	struct approval_request *items;
	size_t count;
};

/* Identical actions share one prompt. */
struct prompt {
	struct prompt *next;
	struct journal_event *event; /* Its seq is the prompt's id. */
	size_t bytes; /* Of the event, in a list. Its patterns may hold a whole command line. */
	struct digest identity;
	struct request_list requests;	   /* Never empty. */
	struct consultation *consultation; /* It exists while the approver has the prompt. */
};

struct approvals {
	struct verdicts *verdicts;
	struct recorder *recorder;
	struct redactor *redactor;
	const struct run *run;
	struct approver *approver;
	struct event *liveness_timer;
	struct prompt *prompts;	      /* The oldest is first. */
	struct request_list deferred; /* The requests that arrived during a pause. */
	bool is_closed;
	bool has_new_rules;  /* The prompts have not been reconsidered since the rules changed. */
	int replies_running; /* Their decisions borrow from the rules. */
};

static void reply(struct approvals *approvals, const struct approval_request *request,
		  const struct decision *decision)
{
	approvals->replies_running++;
	request->reply(request->context, decision);
	approvals->replies_running--;
}

static void refuse(struct approvals *approvals, const struct approval_request *request,
		   const char *why, int64_t prompt)
{
	reply(approvals, request,
	      &(struct decision){ .by = BY_BUILTIN, .why = why, .prompt = prompt });
}

void approvals_follow_rules(struct approvals *approvals)
{
	struct error err;
	int result = approvals->replies_running ? 0 : verdicts_reload(approvals->verdicts, &err);

	if (result < 0)
		recorder_notice(approvals->recorder, "%s", err.message);
	approvals->has_new_rules |= result > 0;
}

static struct decision decide(const struct approvals *approvals,
			      const struct approval_request *request)
{
	if (approvals->run->was_halted)
		return (struct decision){ .why = "an alert has stopped the session" };
	return verdicts_decide(approvals->verdicts, request->action, request->line);
}

static struct journal_event *record_prompt(const struct approvals *approvals,
					   const struct approval_request *request,
					   const struct decision *decision)
{
	struct journal_event event = journal_event_of_action(request->action, decision);
	scoped_strlist patterns = { 0 };
	const char *registry =
		verdicts_list_patterns(approvals->verdicts, request->action, &patterns);
	scoped_free char *why =
		registry ? xasprintf("the %s registry; an answer to allow lasts for the session",
				     registry)
			 : NULL;

	event.type = EVENT_PROMPT;
	event.decision.why = decision->why ?: why;
	event.prompt =
		(struct prompt_event){ patterns,
				       action_is_network(request->action) ? 0 : request->line,
				       .approver = approvals->approver != NULL };
	event.seq = recorder_add(approvals->recorder, &event);
	return journal_event_copy(&event);
}

static size_t listed_bytes(const struct journal_event *prompt)
{
	scoped_json *item = journal_event_to_pending(prompt);

	return json_dumpb(item, NULL, 0, 0);
}

static void on_approver_result(void *approvals)
{
	approvals_reconsider(approvals);
}

static void enqueue(struct approvals *approvals, const struct approval_request *request,
		    const struct decision *decision)
{
	const struct digest identity = action_identity(request->action);
	struct prompt **link = &approvals->prompts;
	size_t count = 0;

	for (; *link && !text_equal((*link)->identity.hex, identity.hex); count++)
		link = &(*link)->next;
	if (count >= PROMPTS_MAX) {
		refuse(approvals, request, "1,000 prompts are waiting already", 0);
		return;
	}
	if (!*link) {
		*link = xcalloc(1, sizeof(**link));
		(*link)->identity = identity;
		(*link)->event = record_prompt(approvals, request, decision);
		(*link)->bytes = listed_bytes((*link)->event);
		if (approvals->approver)
			(*link)->consultation =
				approver_consult(approvals->approver, (*link)->event,
						 request->action, on_approver_result, approvals);
	}
	*array_push((*link)->requests.items, (*link)->requests.count) = *request;
	loop_soon(approvals->liveness_timer, LIVENESS_PERIOD_MS);
}

void approvals_submit(struct approvals *approvals, struct approval_request request)
{
	struct decision decision;

	approvals_follow_rules(approvals);
	if (action_is_network(request.action))
		verdicts_classify_host(approvals->verdicts, request.action);
	decision = decide(approvals, &request);
	if (run_is_paused(approvals->run) && !approvals->is_closed)
		*array_push(approvals->deferred.items, approvals->deferred.count) = request;
	else if (decision.verdict != VERDICT_ASK)
		reply(approvals, &request, &decision);
	else if (approvals->is_closed)
		refuse(approvals, &request, "the session is ending", 0);
	else
		enqueue(approvals, &request, &decision);
}

bool approvals_record_as(struct approvals *approvals, const struct action *action,
			 const struct decision *decision, int64_t *seq)
{
	const struct journal_event event = journal_event_of_action(action, decision);

	*seq = recorder_add(approvals->recorder, &event);
	/* This very event may have raised an alert that kills the jail, which takes a moment. */
	return decision->verdict == VERDICT_ALLOW && !approvals->run->was_halted;
}

int64_t approvals_record(struct approvals *approvals, const struct action *action,
			 const struct decision *decision)
{
	int64_t seq;

	return approvals_record_as(approvals, action, decision, &seq) ? seq : -1;
}

int approvals_count_call(struct approvals *approvals, const struct mcp_action *call,
			 struct error *err)
{
	return verdicts_count_call(approvals->verdicts, call, err);
}

/* Removes a prompt, records the answer, and replies to each request. */
static void resolve(struct approvals *approvals, struct prompt **link, struct decision decision,
		    struct answer_event answer)
{
	struct prompt *prompt = *link;

	*link = prompt->next;
	decision.prompt = prompt->event->seq;
	answer.decision = decision_as_recorded(&decision);
	recorder_add(approvals->recorder, EVENT_OF(EVENT_ANSWER, .answer = answer));
	for (size_t i = 0; i < prompt->requests.count; i++) {
		const struct approval_request *request = &prompt->requests.items[i];

		if (action_is_network(request->action))
			request->action->net.is_vetted =
				verdicts_are_hosts_distrusted(approvals->verdicts);
		if (!answer.withdrawn && !request->is_alive(request->context))
			refuse(approvals, request, "its process ended first", decision.prompt);
		else
			reply(approvals, request, &decision);
	}
	consultation_free(prompt->consultation);
	journal_event_free(prompt->event);
	free(prompt->requests.items);
	free(prompt);
}

static void withdraw(struct approvals *approvals, struct prompt **link)
{
	const char *why = approvals->is_closed ? "the session is ending"
					       : "its process ended or stopped waiting";

	resolve(approvals, link, (struct decision){ .why = why },
		(struct answer_event){ .withdrawn = true });
}

static bool is_any_alive(const struct request_list *requests)
{
	for (size_t i = 0; i < requests->count; i++)
		if (requests->items[i].is_alive(requests->items[i].context))
			return true;
	return false;
}

static void settle_by_new_rules(struct approvals *approvals)
{
	approvals_follow_rules(approvals);
	if (approvals->has_new_rules)
		approvals_reconsider(approvals);
}

static void on_liveness_timer(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct approvals *approvals = context;

	for (struct prompt **link = &approvals->prompts; *link;) {
		if (is_any_alive(&(*link)->requests))
			link = &(*link)->next;
		else
			withdraw(approvals, link);
	}
	settle_by_new_rules(approvals);
	if (approvals->prompts)
		loop_soon(approvals->liveness_timer, LIVENESS_PERIOD_MS);
}

/* Requests that share a prompt can belong to different command lines, so all have to agree. */
static struct decision decide_all(const struct approvals *approvals,
				  const struct request_list *requests)
{
	struct decision first = decide(approvals, &requests->items[0]);

	for (size_t i = 1; i < requests->count; i++)
		if (decide(approvals, &requests->items[i]).verdict != first.verdict)
			first.verdict = VERDICT_ASK;
	return first;
}

/* Records why the approver gave no verdict, and leaves the prompt to the user if there is one. */
static struct decision escalate(struct approvals *approvals, struct prompt *prompt)
{
	const struct decision *result = consultation_result(prompt->consultation);
	const struct decision next =
		verdicts_after_approver(approvals->verdicts, prompt->requests.items[0].action);
	const struct escalate_event event = { prompt->event->seq, result->origin, result->why,
					      next.verdict != VERDICT_ASK };

	prompt->event->prompt.escalated =
		recorder_add(approvals->recorder, EVENT_OF(EVENT_ESCALATE, .escalate = event));
	prompt->bytes = listed_bytes(prompt->event);
	consultation_free(prompt->consultation);
	prompt->consultation = NULL;
	return next;
}

/* A rule or an alert that came while the approver was running takes precedence over it. */
static struct decision decide_prompt(struct approvals *approvals, struct prompt *prompt)
{
	const struct decision decision = decide_all(approvals, &prompt->requests);
	const struct decision *result =
		prompt->consultation ? consultation_result(prompt->consultation) : NULL;

	if (decision.verdict != VERDICT_ASK || !result)
		return decision;
	return result->verdict == VERDICT_ASK ? escalate(approvals, prompt) : *result;
}

static struct request_list take_deferred(struct approvals *approvals)
{
	const struct request_list deferred = approvals->deferred;

	approvals->deferred = (struct request_list){ 0 };
	return deferred;
}

void approvals_reconsider(struct approvals *approvals)
{
	const struct request_list deferred = take_deferred(approvals);

	approvals_follow_rules(approvals);
	approvals->has_new_rules = false;
	for (struct prompt **link = &approvals->prompts; *link && !run_is_paused(approvals->run);) {
		const struct decision decision = decide_prompt(approvals, *link);

		if (decision.verdict == VERDICT_ASK)
			link = &(*link)->next;
		else
			resolve(approvals, link, decision, (struct answer_event){ 0 });
	}
	for (size_t i = 0; i < deferred.count; i++)
		approvals_submit(approvals, deferred.items[i]);
	free(deferred.items);
}

/* A mask always lasts for the session, and so does allowing a package registry. */
static bool lasts_for_session(const struct approvals *approvals, const struct journal_event *prompt,
			      const struct ipc_answer *answer)
{
	return answer->verdict == ANSWER_MASK ||
	       (answer->verdict == ANSWER_ALLOW &&
		(answer->scope == ANSWER_ONCE || answer->scope == ANSWER_LINE) &&
		action_is_network(&prompt->action) && prompt->action.net.registry &&
		prompt->decision.by == BY_DEFAULT &&
		!verdicts_are_hosts_distrusted(approvals->verdicts));
}

int approvals_answer(struct approvals *approvals, const struct ipc_answer *given, struct error *err)
{
	struct prompt **link = &approvals->prompts;
	struct ipc_answer answer = *given;
	scoped_free char *masked_note = redact_text(approvals->redactor, given->note, REDACT_TEXT);
	scoped_strlist patterns = { 0 };
	const struct approval_request *first;

	settle_by_new_rules(approvals);
	while (*link && (*link)->event->seq != answer.prompt)
		link = &(*link)->next;
	if (!*link)
		return error_set(
			err, "prompt %jd is not waiting; 'fumehood pending' lists those that are",
			(intmax_t)answer.prompt);
	first = (*link)->requests.items;
	answer.note = *given->note ? masked_note ?: given->note : NULL;
	if (lasts_for_session(approvals, (*link)->event, &answer))
		answer.scope = ANSWER_SESSION;
	if (verdicts_remember(approvals->verdicts, first->action, first->line, &answer, &patterns,
			      err) < 0)
		return -1;
	if (answer.only_check)
		return 0;
	resolve(approvals, link,
		(struct decision){ answer.verdict == ANSWER_DENY ? VERDICT_DENY : VERDICT_ALLOW,
				   BY_USER, .why = answer.note,
				   .masks = answer.verdict == ANSWER_MASK },
		(struct answer_event){ answer_scope_names[answer.scope], .patterns = patterns });
	approvals_reconsider(approvals);
	return 0;
}

bool approvals_need_user(const struct approvals *approvals)
{
	for (const struct prompt *prompt = approvals->prompts; prompt; prompt = prompt->next)
		if (!prompt->consultation)
			return true;
	return false;
}

json_t *approvals_pending(const struct approvals *approvals)
{
	json_t *list = json_array();
	size_t room = PENDING_BYTES_MAX;

	for (const struct prompt *prompt = approvals->prompts; prompt; prompt = prompt->next) {
		struct journal_event event = *prompt->event;
		size_t bytes = prompt->bytes;

		if (bytes > room / 2) {
			event.prompt.patterns = (struct strlist){ 0 };
			bytes = listed_bytes(&event);
		}
		if (bytes > room)
			break;
		room -= bytes;
		json_array_append_new(list, journal_event_to_pending(&event));
	}
	return list;
}

json_t *approvals_oldest(const struct approvals *approvals, size_t count, size_t room)
{
	json_t *list = json_array();

	for (const struct prompt *prompt = approvals->prompts; prompt && count;
	     prompt = prompt->next) {
		if (prompt->bytes > room)
			continue;
		count--;
		room -= prompt->bytes;
		json_array_append_new(list, journal_event_to_pending(prompt->event));
	}
	return list;
}

struct approvals *approvals_new(struct event_base *loop, struct verdicts *verdicts,
				struct recorder *recorder, struct redactor *redactor,
				const struct run *run)
{
	struct approvals *approvals = xcalloc(1, sizeof(*approvals));

	*approvals = (struct approvals){ verdicts, recorder, redactor, run,
					 .liveness_timer =
						 evtimer_new(loop, on_liveness_timer, approvals) };
	return approvals;
}

void approvals_set_approver(struct approvals *approvals, struct approver *approver)
{
	approvals->approver = approver;
}

void approvals_close(struct approvals *approvals)
{
	const struct request_list deferred = take_deferred(approvals);

	approvals->is_closed = true;
	while (approvals->prompts)
		withdraw(approvals, &approvals->prompts);
	for (size_t i = 0; i < deferred.count; i++)
		refuse(approvals, &deferred.items[i], "the session is ending", 0);
	free(deferred.items);
}
