#include "core/supervisor/approvals.h"

#include "core/util/loop.h"
#include "core/policy/assistant.h"
#include "core/supervisor/leak_answers.h"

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

struct gate {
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
static struct decision consult_policy(const struct gate *gate, const struct action *action)
{
	const struct policy *policy = &gate->supervisor->policy;
	struct decision real = policy_decide(policy, action), by_mask;
	scoped_masked_action masked = { 0 };

	if (real.verdict == VERDICT_DENY && real.by != BY_DEFAULT)
		return real;
	if (action->type == ACTION_WRITE ||
	    redact_action(gate->supervisor->redactor, action, &masked) == action)
		return real;
	by_mask = policy_decide(policy, &masked.action);
	return by_mask.by == BY_RULE && strstr(by_mask.rule, REDACTED_WORD) ? by_mask : real;
}

/* What an answer saves. A registry is asked about once, so its answer is for all of its hosts. */
static const char *find_patterns(const struct gate *gate, const struct action *action,
				 struct strlist *patterns)
{
	const struct policy *policy = &gate->supervisor->policy;
	const char *registry = policy_decide(policy, action).by == BY_DEFAULT
				       ? policy_registry(policy, action, patterns)
				       : NULL;
	scoped_masked_action masked = { 0 };

	if (!registry && !action_leak(action))
		rule_exact_patterns(patterns,
				    redact_action(gate->supervisor->redactor, action, &masked),
				    policy->home);
	return registry;
}

static struct prompt *new_prompt(struct gate *gate, const struct trap *trap,
				 const struct decision *decision)
{
	struct prompt *prompt = xcalloc(1, sizeof(*prompt));
	struct journal_event event = journal_event_of_action(&trap->action, decision);
	scoped_strlist patterns = { 0 };
	const char *registry = find_patterns(gate, &trap->action, &patterns);
	scoped_free char *why =
		registry ? xasprintf("the %s registry; an answer to allow lasts for the session",
				     registry)
			 : NULL;

	event.type = EVENT_PROMPT;
	event.decision.why = decision->why ?: why;
	event.prompt =
		(struct prompt_event){ patterns,
				       action_is_network(&trap->action) ? 0 : trap->context.line };
	prompt->id = event.seq = supervisor_record(gate->supervisor, &event);
	prompt->event = journal_event_copy(&event);
	return prompt;
}

static void hold(struct gate *gate, struct request *request, const struct decision *decision)
{
	const struct digest key = action_identity(&request->trap->action);
	struct prompt **link = &gate->prompts;
	size_t count = 0;

	for (; *link && !text_equal((*link)->key.hex, key.hex); count++)
		link = &(*link)->next;
	if (gate->closed || count >= PROMPTS_MAX) {
		refuse(request,
		       gate->closed ? "the session is ending" : "too many prompts are waiting", 0);
		return;
	}
	if (!*link) {
		*link = new_prompt(gate, request->trap, decision);
		(*link)->key = key;
	}
	append(&(*link)->requests, request);
	loop_soon(gate->liveness, LIVENESS_MS);
}

static bool is_distrusted(const struct gate *gate, const struct action *action)
{
	return gate->distrusts_hosts && action_is_network(action) && !action->net.is_own_host &&
	       !action->net.is_vetted && !table_has(&gate->vetted_hosts, action->net.host);
}

static struct decision decide(struct gate *gate, const struct trap *trap)
{
	struct decision decision = consult_policy(gate, &trap->action);
	enum ask_mode mode = gate->supervisor->launch->ask;

	if (gate->supervisor->was_halted)
		return (struct decision){ .why = "an alert has stopped the session" };
	if (decision.verdict == VERDICT_ALLOW && is_distrusted(gate, &trap->action))
		decision = (struct decision){
			VERDICT_ASK, BY_GUARD,
			.why = "a decoy credential was read, so this host is asked about again",
			.after_alert = true
		};
	else if (decision.verdict == VERDICT_ASK && !decision.why &&
		 is_distrusted(gate, &trap->action))
		decision.why = "a decoy credential was read, and this is a new host";
	if (decision.verdict != VERDICT_ASK)
		return decision;
	if (action_leak(&trap->action) &&
	    leak_answers_decide(&gate->leaks, &trap->action, mode, &decision))
		return decision;
	if (!action_is_network(&trap->action) &&
	    table_has(&gate->allowed_lines, NUMBER_KEY(trap->context.line)))
		return (struct decision){ VERDICT_ALLOW, BY_USER,
					  .why = "the rest of the command line" };
	if (mode != ASK_WAIT) {
		decision.verdict = mode == ASK_ALLOW ? VERDICT_ALLOW : VERDICT_DENY;
		decision.by = BY_UNATTENDED;
	}
	return decision;
}

static void describe_host(struct gate *gate, struct action *action)
{
	const struct policy *policy = &gate->supervisor->policy;

	if (action->by_assistant && !gate->distrusts_hosts &&
	    gate->own_hosts.count < OWN_HOSTS_MAX && policy_decide(policy, action).by == BY_RULE)
		table_put(&gate->own_hosts, action->net.host, NULL);
	action->net.is_own_host =
		(action->by_assistant && table_has(&gate->own_hosts, action->net.host)) ||
		assistant_owns_host(policy, action);
	schema_set_text(&action->net.registry, policy_registry(policy, action, NULL));
}

void gate_submit(struct gate *gate, struct request *request)
{
	struct decision decision;

	if (action_is_network(&request->trap->action))
		describe_host(gate, &request->trap->action);
	decision = decide(gate, request->trap);
	if (gate->supervisor->paused && !gate->closed)
		append(&gate->deferred, request);
	else if (decision.verdict == VERDICT_ASK)
		hold(gate, request, &decision);
	else
		request->settle(request, &decision);
}

void gate_distrust_hosts(struct gate *gate)
{
	gate->distrusts_hosts = true;
	table_free(&gate->vetted_hosts, NULL);
}

bool gate_trust_hosts(struct gate *gate)
{
	bool distrusted = gate->distrusts_hosts;

	gate->distrusts_hosts = false;
	return distrusted;
}

/* `answer` has the event's scope and patterns. A decision of NULL withdraws the prompt. */
static void resolve(struct gate *gate, struct prompt **link, const struct decision *decision,
		    struct answer_event answer)
{
	struct prompt *prompt = *link;
	struct decision final =
		decision ? *decision : (struct decision){ .why = "nobody answered in time" };

	*link = prompt->next;
	final.prompt = prompt->id;
	answer.decision = decision_as_recorded(&final);
	answer.withdrawn = !decision;
	supervisor_record(gate->supervisor, EVENT_OF(EVENT_ANSWER, .answer = answer));
	for (struct request *request = prompt->requests, *next; request; request = next) {
		next = request->next;
		if (action_is_network(&request->trap->action))
			request->trap->action.net.is_vetted = gate->distrusts_hosts;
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
	struct gate *gate = context;

	for (struct prompt **link = &gate->prompts; *link;) {
		const struct request *request = (*link)->requests;

		while (request && !request->is_alive(request))
			request = request->next;
		if (request)
			link = &(*link)->next;
		else
			resolve(gate, link, NULL, (struct answer_event){ 0 });
	}
	if (gate->prompts)
		loop_soon(gate->liveness, LIVENESS_MS);
}

/* Merged requests can differ in what covers them, so all have to agree. */
static struct decision decide_again(struct gate *gate, const struct prompt *prompt)
{
	struct decision first = decide(gate, prompt->requests->trap);

	for (const struct request *other = prompt->requests->next; other; other = other->next)
		if (decide(gate, other->trap).verdict != first.verdict)
			first.verdict = VERDICT_ASK;
	return first;
}

void gate_reconsider(struct gate *gate)
{
	struct request *deferred = gate->deferred;

	for (struct prompt **link = &gate->prompts; *link && !gate->supervisor->paused;) {
		const struct decision decision = decide_again(gate, *link);

		if (decision.verdict == VERDICT_ASK)
			link = &(*link)->next;
		else
			resolve(gate, link, &decision, (struct answer_event){ 0 });
	}
	gate->deferred = NULL;
	for (struct request *next; deferred; deferred = next) {
		next = deferred->next;
		gate_submit(gate, deferred);
	}
}

/* A pattern that missed the action it was chosen for would be a slip. */
static int check_pattern(const struct gate *gate, const struct action *action,
			 const struct answer *answer, struct error *err)
{
	struct rule rule;
	struct profile layer = { .name = "", .remembered = true };
	const struct policy alone = { gate->supervisor->policy.home, &layer, .count = 1 };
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

static int remember(const struct gate *gate, const struct action *action,
		    const struct answer *answer, struct strlist *patterns, struct error *err)
{
	struct supervisor *supervisor = gate->supervisor;

	if (answer->pattern)
		strlist_add(patterns, answer->pattern);
	else
		find_patterns(gate, action, patterns);
	return remembered_add(&supervisor->policy, supervisor->session, answer->scope, action->type,
			      answer->allow ? VERDICT_ALLOW : VERDICT_DENY, patterns, answer->note,
			      err);
}

static int take_answer(struct gate *gate, struct prompt **link, const struct answer *answer,
		       struct error *err)
{
	const struct decision decision = { answer->allow ? VERDICT_ALLOW : VERDICT_DENY, BY_USER,
					   .why = answer->note };
	const char *scope = answer->whole_line ? "line" : scope_names[answer->scope];
	scoped_strlist patterns = { 0 };
	const struct trap *trap = (*link)->requests->trap;
	scoped_masked_action masked = { 0 };

	if (answer->pattern && action_leak(&trap->action))
		return error_set(err, "no pattern can let a secret through; answer for this one");
	if (answer->pattern && check_pattern(gate,
					     strstr(answer->pattern, REDACTED_WORD)
						     ? redact_action(gate->supervisor->redactor,
								     &trap->action, &masked)
						     : &trap->action,
					     answer, err) < 0)
		return -1;
	if (answer->only_check)
		return 0;
	if (answer->scope != SCOPE_ONCE && action_leak(&trap->action))
		leak_answers_add(&gate->leaks, &trap->action, answer->allow);
	else if (answer->scope != SCOPE_ONCE &&
		 remember(gate, &trap->action, answer, &patterns, err) < 0)
		return -1;
	if (answer->scope != SCOPE_ONCE && answer->allow && action_is_network(&trap->action) &&
	    !action_leak(&trap->action))
		table_put(&gate->vetted_hosts, trap->action.net.host, NULL);
	if (answer->whole_line && answer->allow && trap->context.line)
		table_put(&gate->allowed_lines, NUMBER_KEY(trap->context.line), NULL);
	resolve(gate, link, &decision, (struct answer_event){ scope, .patterns = patterns });
	gate_reconsider(gate);
	return 0;
}

static int take_mask(struct gate *gate, struct prompt **link, struct error *err)
{
	if (leak_answers_add_mask(&gate->leaks, &(*link)->requests->trap->action, err) < 0)
		return -1;
	resolve(gate, link, &(struct decision){ VERDICT_ALLOW, BY_USER, .masks = true },
		(struct answer_event){ .scope = scope_names[SCOPE_SESSION] });
	gate_reconsider(gate);
	return 0;
}

static char *mask_pattern(const struct gate *gate, const char *pattern)
{
	char *masked =
		pattern ? redact_text(gate->supervisor->redactor, pattern, REDACT_TEXT) : NULL;

	if (masked)
		text_replace(&masked, REDACTED, "\\[" REDACTED_WORD "\\]");
	return masked;
}

int gate_answer(struct gate *gate, const struct answer *given, struct error *err)
{
	struct prompt **link = &gate->prompts;
	struct answer answer = *given;
	scoped_free char *pattern = mask_pattern(gate, given->pattern);
	scoped_free char *note =
		given->note ? redact_text(gate->supervisor->redactor, given->note, REDACT_TEXT)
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
		return take_mask(gate, link, err);
	if (answer.allow && answer.scope == SCOPE_ONCE &&
	    action_is_network(&(*link)->event->action) && (*link)->event->action.net.registry &&
	    (*link)->event->decision.by == BY_DEFAULT && !gate->distrusts_hosts)
		answer.scope = SCOPE_SESSION;
	return take_answer(gate, link, &answer, err);
}

json_t *gate_pending(const struct gate *gate)
{
	json_t *list = json_array();

	for (const struct prompt *prompt = gate->prompts; prompt; prompt = prompt->next)
		json_array_append_new(list, journal_event_to_pending(prompt->event));
	return list;
}

void gate_close(struct gate *gate)
{
	gate->closed = true;
	while (gate->prompts)
		resolve(gate, &gate->prompts, NULL, (struct answer_event){ 0 });
	for (struct request *request; (request = gate->deferred);) {
		gate->deferred = request->next;
		refuse(request, "the session is ending", 0);
	}
}

struct gate *gate_new(struct supervisor *supervisor)
{
	struct gate *gate = xcalloc(1, sizeof(*gate));

	gate->supervisor = supervisor;
	gate->leaks.supervisor = supervisor;
	gate->liveness = evtimer_new(supervisor->loop, on_liveness, gate);
	return gate;
}
