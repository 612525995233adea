#include "core/supervisor/approvals.h"

#include "core/policy/assistant.h"
#include "core/supervisor/leak_answers.h"
#include "core/util/loop.h"

#define PROMPTS_MAX 1000
#define OWN_HOSTS_MAX 64
#define LIVENESS_MS 200

struct prompt {
	struct prompt *next;
	int64_t id;
	struct journal_event *event;
	struct digest key;	  /* Equal for identical actions. */
	struct request *requests; /* Never empty. */
};

struct approvals {
	struct supervisor *supervisor;
	struct prompt *prompts;	  /* Oldest first. */
	struct request *deferred; /* During a pause. */
	struct table allowed_lines;
	struct leak_answers leaks;
	struct event *liveness;
	struct table
		own_hosts; /* Those that the assistant itself used before there was any distrust. */
	struct table vetted_hosts;
	bool closed, distrusts_hosts;
};

bool request_is_waiting(const struct request *request)
{
	return trap_is_waiting(request->trap);
}

int64_t request_record(const struct request *request, const struct decision *decision)
{
	const struct trap *trap = request->trap;
	const struct journal_event event = journal_event_of_action(&trap->action, decision);
	int64_t seq = supervisor_record(request->supervisor, &event);

	/* This very record may have set the kill switch off, and a kill takes a moment. */
	if (seq > 0 && decision->verdict == VERDICT_ALLOW && !request->supervisor->was_halted)
		return seq;
	if (seq > 0 && decision->verdict != VERDICT_ALLOW)
		trap_explain(trap, decision);
	trap_return(trap, EPERM);
	return -1;
}

static void append(struct request **list, struct request *request)
{
	while (*list)
		list = &(*list)->next;
	request->next = NULL;
	*list = request;
}

static void refuse(struct request *request, const char *why, int64_t prompt)
{
	request->settle(request,
			&(struct decision){ .by = BY_GUARD, .why = why, .prompt = prompt });
}

/* In a rule, the mask stands for any secret in its place. It cannot undo a denial. */
static struct decision consult_policy(const struct approvals *approvals,
				      const struct action *action)
{
	const struct policy *policy = &approvals->supervisor->policy;
	struct decision real = policy_decide(policy, action), by_mask;
	scoped_masked_action masked = { 0 };

	if (real.verdict == VERDICT_DENY && real.by != BY_DEFAULT)
		return real;
	if (action->type == ACTION_WRITE ||
	    redact_action(approvals->supervisor->redactor, action, &masked) == action)
		return real;
	by_mask = policy_decide(policy, &masked.action);
	return by_mask.by == BY_RULE && strstr(by_mask.rule, REDACTED_WORD) ? by_mask : real;
}

/* What an answer saves. A registry is asked about once, so its answer is for all of its hosts. */
static const char *find_patterns(const struct approvals *approvals, const struct action *action,
				 struct strlist *patterns)
{
	const struct policy *policy = &approvals->supervisor->policy;
	const char *registry = policy_decide(policy, action).by == BY_DEFAULT
				       ? policy_registry(policy, action, patterns)
				       : NULL;
	scoped_masked_action masked = { 0 };

	if (!registry && !action_leak(action))
		rule_exact_patterns(patterns,
				    redact_action(approvals->supervisor->redactor, action, &masked),
				    policy->home);
	return registry;
}

static struct prompt *new_prompt(struct approvals *approvals, const struct trap *trap,
				 const struct decision *decision)
{
	struct prompt *prompt = xcalloc(1, sizeof(*prompt));
	struct journal_event event = journal_event_of_action(&trap->action, decision);
	scoped_strlist patterns = { 0 };
	const char *registry = find_patterns(approvals, &trap->action, &patterns);
	scoped_free char *why =
		registry ? xasprintf("the %s registry; an answer to allow lasts for the session",
				     registry)
			 : NULL;

	event.type = EVENT_PROMPT;
	event.decision.why = decision->why ?: why;
	event.prompt =
		(struct prompt_event){ patterns,
				       action_is_network(&trap->action) ? 0 : trap->context.line };
	prompt->id = event.seq = supervisor_record(approvals->supervisor, &event);
	prompt->event = journal_event_copy(&event);
	return prompt;
}

static void hold(struct approvals *approvals, struct request *request,
		 const struct decision *decision)
{
	const struct digest key = action_identity(&request->trap->action);
	struct prompt **link = &approvals->prompts;
	size_t count = 0;

	for (; *link && !text_equal((*link)->key.hex, key.hex); count++)
		link = &(*link)->next;
	if (approvals->closed || count >= PROMPTS_MAX) {
		refuse(request,
		       approvals->closed ? "the session is ending" : "too many prompts are waiting",
		       0);
		return;
	}
	if (!*link) {
		*link = new_prompt(approvals, request->trap, decision);
		(*link)->key = key;
	}
	append(&(*link)->requests, request);
	loop_soon(approvals->liveness, LIVENESS_MS);
}

static bool is_distrusted(const struct approvals *approvals, const struct action *action)
{
	return approvals->distrusts_hosts && action_is_network(action) &&
	       !action->net.is_own_host && !action->net.is_vetted &&
	       !table_has(&approvals->vetted_hosts, action->net.host);
}

static struct decision decide(struct approvals *approvals, const struct trap *trap)
{
	struct decision decision = consult_policy(approvals, &trap->action);
	enum ask_mode mode = approvals->supervisor->launch->ask;

	if (approvals->supervisor->was_halted)
		return (struct decision){ .why = "an alert has stopped the session" };
	if (decision.verdict == VERDICT_ALLOW && is_distrusted(approvals, &trap->action))
		decision = (struct decision){
			VERDICT_ASK, BY_GUARD,
			.why = "a decoy credential was read, so this host is asked about again",
			.after_alert = true
		};
	else if (decision.verdict == VERDICT_ASK && !decision.why &&
		 is_distrusted(approvals, &trap->action))
		decision.why = "a decoy credential was read, and this is a new host";
	if (decision.verdict != VERDICT_ASK)
		return decision;
	if (action_leak(&trap->action) &&
	    leak_answers_decide(&approvals->leaks, &trap->action, mode, &decision))
		return decision;
	if (!action_is_network(&trap->action) &&
	    table_has(&approvals->allowed_lines, NUMBER_KEY(trap->context.line)))
		return (struct decision){ VERDICT_ALLOW, BY_USER,
					  .why = "the rest of the command line" };
	if (mode != ASK_WAIT) {
		decision.verdict = mode == ASK_ALLOW ? VERDICT_ALLOW : VERDICT_DENY;
		decision.by = BY_UNATTENDED;
	}
	return decision;
}

static void describe_host(struct approvals *approvals, struct action *action)
{
	const struct policy *policy = &approvals->supervisor->policy;

	if (action->by_assistant && !approvals->distrusts_hosts &&
	    approvals->own_hosts.count < OWN_HOSTS_MAX &&
	    policy_decide(policy, action).by == BY_RULE)
		table_put(&approvals->own_hosts, action->net.host, NULL);
	action->net.is_own_host =
		(action->by_assistant && table_has(&approvals->own_hosts, action->net.host)) ||
		assistant_owns_host(policy, action);
	schema_set_text(&action->net.registry, policy_registry(policy, action, NULL));
}

void approvals_submit(struct approvals *approvals, struct request *request)
{
	struct decision decision;

	if (action_is_network(&request->trap->action))
		describe_host(approvals, &request->trap->action);
	decision = decide(approvals, request->trap);
	if (approvals->supervisor->paused && !approvals->closed)
		append(&approvals->deferred, request);
	else if (decision.verdict == VERDICT_ASK)
		hold(approvals, request, &decision);
	else
		request->settle(request, &decision);
}

void approvals_distrust_hosts(struct approvals *approvals)
{
	approvals->distrusts_hosts = true;
	table_free(&approvals->vetted_hosts, NULL);
}

bool approvals_trust_hosts(struct approvals *approvals)
{
	bool distrusted = approvals->distrusts_hosts;

	approvals->distrusts_hosts = false;
	return distrusted;
}

/* `answer` has the event's scope and patterns. A decision of NULL withdraws the prompt. */
static void resolve(struct approvals *approvals, struct prompt **link,
		    const struct decision *decision, struct answer_event answer)
{
	struct prompt *prompt = *link;
	struct decision final =
		decision ? *decision : (struct decision){ .why = "nobody answered in time" };

	*link = prompt->next;
	final.prompt = prompt->id;
	answer.decision = decision_as_recorded(&final);
	answer.withdrawn = !decision;
	supervisor_record(approvals->supervisor, EVENT_OF(EVENT_ANSWER, .answer = answer));
	for (struct request *request = prompt->requests, *next; request; request = next) {
		next = request->next;
		if (action_is_network(&request->trap->action))
			request->trap->action.net.is_vetted = approvals->distrusts_hosts;
		if (decision && !request->is_alive(request))
			refuse(request, "its process ended first", prompt->id);
		else
			request->settle(request, &final);
	}
	journal_event_free(prompt->event);
	free(prompt);
}

static void on_liveness(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct approvals *approvals = context;

	for (struct prompt **link = &approvals->prompts; *link;) {
		const struct request *request = (*link)->requests;

		while (request && !request->is_alive(request))
			request = request->next;
		if (request)
			link = &(*link)->next;
		else
			resolve(approvals, link, NULL, (struct answer_event){ 0 });
	}
	if (approvals->prompts)
		loop_soon(approvals->liveness, LIVENESS_MS);
}

/* Merged requests can differ in what covers them, so all have to agree. */
static struct decision decide_again(struct approvals *approvals, const struct prompt *prompt)
{
	struct decision first = decide(approvals, prompt->requests->trap);

	for (const struct request *other = prompt->requests->next; other; other = other->next)
		if (decide(approvals, other->trap).verdict != first.verdict)
			first.verdict = VERDICT_ASK;
	return first;
}

void approvals_reconsider(struct approvals *approvals)
{
	struct request *deferred = approvals->deferred;

	for (struct prompt **link = &approvals->prompts; *link && !approvals->supervisor->paused;) {
		const struct decision decision = decide_again(approvals, *link);

		if (decision.verdict == VERDICT_ASK)
			link = &(*link)->next;
		else
			resolve(approvals, link, &decision, (struct answer_event){ 0 });
	}
	approvals->deferred = NULL;
	for (struct request *next; deferred; deferred = next) {
		next = deferred->next;
		approvals_submit(approvals, deferred);
	}
}

/* A pattern that missed the action it was chosen for would be a slip. */
static int check_pattern(const struct approvals *approvals, const struct action *action,
			 const struct answer *answer, struct error *err)
{
	struct rule rule;
	struct profile layer = { .name = "", .remembered = true };
	const struct policy alone = { approvals->supervisor->policy.home, &layer, .count = 1 };
	struct action first = *action;
	bool matches;

	if (rule_init(&rule, action->type, answer->allow ? VERDICT_ALLOW : VERDICT_DENY,
		      answer->pattern, NULL, "", err) < 0)
		return -1;
	layer.sections[rule_type_for(action->type)] =
		(struct section){ .rules = &rule, .count = 1 };
	if (first.type == ACTION_WRITE)
		first.write.to = NULL;
	matches = action->type == ACTION_HTTP ? rule_matches_network(&rule, action)
					      : policy_decide(&alone, &first).by == BY_RULE;
	rule_free(&rule);
	return matches ? 0
		       : error_set(err, "the pattern '%s' does not match this action",
				   answer->pattern);
}

static int remember(const struct approvals *approvals, const struct action *action,
		    const struct answer *answer, struct strlist *patterns, struct error *err)
{
	struct supervisor *supervisor = approvals->supervisor;

	if (answer->pattern)
		strlist_add(patterns, answer->pattern);
	else
		find_patterns(approvals, action, patterns);
	return remembered_add(&supervisor->policy, supervisor->session, answer->scope, action->type,
			      answer->allow ? VERDICT_ALLOW : VERDICT_DENY, patterns, answer->note,
			      err);
}

static int take_answer(struct approvals *approvals, struct prompt **link,
		       const struct answer *answer, struct error *err)
{
	const struct decision decision = { answer->allow ? VERDICT_ALLOW : VERDICT_DENY, BY_USER,
					   .why = answer->note };
	const char *scope = answer->whole_line ? "line" : scope_names[answer->scope];
	scoped_strlist patterns = { 0 };
	const struct trap *trap = (*link)->requests->trap;
	scoped_masked_action masked = { 0 };

	if (answer->pattern && action_leak(&trap->action))
		return error_set(err, "no pattern can let a secret through; answer for this one");
	if (answer->pattern &&
	    check_pattern(
		    approvals,
		    strstr(answer->pattern, REDACTED_WORD)
			    ? redact_action(approvals->supervisor->redactor, &trap->action, &masked)
			    : &trap->action,
		    answer, err) < 0)
		return -1;
	if (answer->only_check)
		return 0;
	if (answer->scope != SCOPE_ONCE && action_leak(&trap->action))
		leak_answers_add(&approvals->leaks, &trap->action, answer->allow);
	else if (answer->scope != SCOPE_ONCE &&
		 remember(approvals, &trap->action, answer, &patterns, err) < 0)
		return -1;
	if (answer->scope != SCOPE_ONCE && answer->allow && action_is_network(&trap->action) &&
	    !action_leak(&trap->action))
		table_put(&approvals->vetted_hosts, trap->action.net.host, NULL);
	if (answer->whole_line && answer->allow && trap->context.line)
		table_put(&approvals->allowed_lines, NUMBER_KEY(trap->context.line), NULL);
	resolve(approvals, link, &decision, (struct answer_event){ scope, .patterns = patterns });
	approvals_reconsider(approvals);
	return 0;
}

static int take_mask(struct approvals *approvals, struct prompt **link, struct error *err)
{
	if (leak_answers_add_mask(&approvals->leaks, &(*link)->requests->trap->action, err) < 0)
		return -1;
	resolve(approvals, link, &(struct decision){ VERDICT_ALLOW, BY_USER, .masks = true },
		(struct answer_event){ .scope = scope_names[SCOPE_SESSION] });
	approvals_reconsider(approvals);
	return 0;
}

static char *mask_pattern(const struct approvals *approvals, const char *pattern)
{
	char *masked =
		pattern ? redact_text(approvals->supervisor->redactor, pattern, REDACT_TEXT) : NULL;

	if (masked)
		text_replace(&masked, REDACTED, "\\[" REDACTED_WORD "\\]");
	return masked;
}

int approvals_answer(struct approvals *approvals, const struct answer *given, struct error *err)
{
	struct prompt **link = &approvals->prompts;
	struct answer answer = *given;
	scoped_free char *pattern = mask_pattern(approvals, given->pattern);
	scoped_free char *note =
		given->note ? redact_text(approvals->supervisor->redactor, given->note, REDACT_TEXT)
			    : NULL;

	answer.pattern = pattern ?: given->pattern;
	answer.note = note ?: given->note;
	while (*link && (*link)->id != answer.prompt)
		link = &(*link)->next;
	if (!*link)
		return error_set(
			err, "prompt %jd is not waiting; 'fumehood pending' lists those that are",
			(intmax_t)answer.prompt);
	if (answer.mask)
		return take_mask(approvals, link, err);
	if (answer.allow && answer.scope == SCOPE_ONCE &&
	    action_is_network(&(*link)->event->action) && (*link)->event->action.net.registry &&
	    (*link)->event->decision.by == BY_DEFAULT && !approvals->distrusts_hosts)
		answer.scope = SCOPE_SESSION;
	return take_answer(approvals, link, &answer, err);
}

json_t *approvals_pending(const struct approvals *approvals)
{
	json_t *list = json_array();

	for (const struct prompt *prompt = approvals->prompts; prompt; prompt = prompt->next)
		json_array_append_new(list, journal_event_to_pending(prompt->event));
	return list;
}

void approvals_close(struct approvals *approvals)
{
	approvals->closed = true;
	while (approvals->prompts)
		resolve(approvals, &approvals->prompts, NULL, (struct answer_event){ 0 });
	for (struct request *request; (request = approvals->deferred);) {
		approvals->deferred = request->next;
		refuse(request, "the session is ending", 0);
	}
}

struct approvals *approvals_new(struct supervisor *supervisor)
{
	struct approvals *approvals = xcalloc(1, sizeof(*approvals));

	approvals->supervisor = supervisor;
	approvals->leaks.supervisor = supervisor;
	approvals->liveness = evtimer_new(supervisor->loop, on_liveness, approvals);
	return approvals;
}
