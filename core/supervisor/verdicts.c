#include "core/supervisor/verdicts.h"

#include "core/event/action.h"
#include "core/policy/assistant.h"
#include "core/policy/remembered.h"
#include "core/supervisor/mcp_quotas.h"
#include "core/util/json.h"
#include "core/util/table.h"

#define OWN_HOSTS_MAX 64

struct verdicts {
	struct policy *policy;
	struct redactor *redactor;
	const struct session *session;
	enum ask_mode ask; /* With an approver, every mode waits. */
	bool is_attended;
	/* Answers about secrets last for the run, keyed by the secret's hash and host. */
	struct table leak_answers;
	/* Masks are saved with the session, so their key has the secret's name and not its hash. */
	struct table masks;
	struct table allowed_lines;
	struct mcp_quotas quotas;
	struct table own_hosts; /* The hosts that the assistant used before any decoy was read. */
	struct table vetted_hosts; /* The hosts that the user has allowed since one was read. */
	bool distrusts_hosts;
	struct remembered_watch saved_rules;
	bool was_relaxed; /* The rules that a tightened policy did not take are yet to be loaded. */
};

static char *mask_key(const struct action *action)
{
	return xasprintf("%s %d %s", action->net.host, action->net.port, action->net.leak);
}

static int read_mask(void *masks, const json_t *record, struct error *err UNUSED)
{
	scoped_action action = { 0 };
	scoped_free char *key = NULL;

	action_from_json(&action, ACTION_HTTP, record);
	if (!action.net.leak)
		return 0;
	key = mask_key(&action);
	table_put(masks, key, NULL);
	return 0;
}

/* Fails if the action has no secret that can be masked, or if the answer cannot be saved. */
static int add_mask(struct verdicts *verdicts, const struct action *action, struct error *err)
{
	scoped_json *record = json_pack("{si}", "port", action->net.port);

	if (!action_leak(action))
		return error_set(err, "this prompt has no secret to mask; allow or deny it");
	if (action->type == ACTION_MCP)
		return error_set(err,
				 "a secret in an MCP request cannot be masked; allow or deny it");
	if (action->net.leak_is_unmaskable)
		return error_set(err, "this secret cannot be masked: " UNMASKABLE_WHY
				      "; allow or deny it");
	field_set_text(record, "host", action->net.host);
	field_set_text(record, "leak", action->net.leak);
	if (json_log_add(verdicts->session->dir, MASKS_LOG, record, err) < 0)
		return -1;
	return read_mask(&verdicts->masks, record, err);
}

/*
 * Unattended, only a request to the model is masked. A refusal there would end the conversation,
 * but anywhere else a mask would store damaged data and report success. The policy has refused a
 * decoy that goes anywhere else, and --ask allow does not let one through.
 */
static bool is_masked_unasked(const struct action *action, enum ask_mode mode)
{
	return action->net.leak_is_decoy
		       ? mode != ASK_WAIT
		       : mode == ASK_DENY && (action->net.is_to_model || action->net.is_own_host);
}

/* Returns whether the secret has a decision without a prompt. */
static bool decide_leak(struct verdicts *verdicts, const struct action *action,
			struct decision *decision)
{
	struct error ignored;
	scoped_free char *key = NULL;
	bool is_chosen;

	if (table_has(&verdicts->leak_answers, action_leak_id(action))) {
		bool allows = table_get(&verdicts->leak_answers, action_leak_id(action));

		*decision =
			(struct decision){ allows ? VERDICT_ALLOW : VERDICT_DENY, .by = BY_USER };
		return true;
	}
	if (action->type == ACTION_MCP)
		return false;
	key = mask_key(action);
	is_chosen = table_has(&verdicts->masks, key);
	if (!is_chosen && action->net.leak_follows_mask) {
		add_mask(verdicts, action, &ignored);
		is_chosen = true;
	}
	if (!is_chosen && !is_masked_unasked(action, verdicts->ask))
		return false;
	if (action->net.leak_is_unmaskable)
		*decision = (struct decision){ .why = "it cannot be masked: " UNMASKABLE_WHY };
	else
		*decision = (struct decision){ VERDICT_ALLOW, is_chosen ? BY_USER : BY_UNATTENDED,
					       .masks = true };
	return true;
}

static int read_restriction(void *context, const json_t *line, struct error *err UNUSED)
{
	struct verdicts *verdicts = context;

	verdicts->distrusts_hosts |= field_flag(line, "distrusts_hosts");
	return 0;
}

int verdicts_open(struct verdicts **out, struct policy *policy, struct redactor *redactor,
		  const struct session *session, enum ask_mode ask, struct error *err)
{
	struct verdicts *verdicts = *out = xcalloc(1, sizeof(*verdicts));
	struct error ignored;

	*verdicts = (struct verdicts){ policy, redactor, session, .ask = ask,
				       .is_attended = ask == ASK_WAIT };
	if (policy_last(policy, KEY_APPROVER_COMMAND))
		verdicts->ask = ASK_WAIT;
	/* If the log cannot be read, the user is asked again. */
	json_log_read(session->dir, MASKS_LOG, NULL, read_mask, &verdicts->masks, &ignored);
	if (json_log_read(session->dir, SESSION_TIGHTENED, NULL, read_restriction, verdicts, err) <
	    0)
		return -1;
	if (mcp_quotas_open(&verdicts->quotas, session->dir, err) < 0)
		return -1;
	return remembered_watch_open(&verdicts->saved_rules, session, err);
}

void verdicts_classify_host(struct verdicts *verdicts, struct action *action)
{
	const struct policy *policy = verdicts->policy;

	if (action->by_assistant && !verdicts->distrusts_hosts &&
	    verdicts->own_hosts.count < OWN_HOSTS_MAX &&
	    policy_decide(policy, action).by == BY_RULE)
		table_put(&verdicts->own_hosts, action->net.host, NULL);
	action->net.is_own_host =
		(action->by_assistant && table_has(&verdicts->own_hosts, action->net.host)) ||
		assistant_owns_host(policy, action);
	schema_set_text(&action->net.registry, policy_registry(policy, action, NULL));
}

/* In a rule, "[redacted]" matches any secret in that position. Such a rule cannot undo a denial. */
static struct decision consult_policy(const struct verdicts *verdicts, const struct action *action)
{
	struct decision real = policy_decide(verdicts->policy, action), by_mask;
	scoped_masked_action masked = { 0 };

	if (real.verdict == VERDICT_DENY && real.by != BY_DEFAULT)
		return real;
	if (action->type == ACTION_WRITE ||
	    redact_action(verdicts->redactor, action, &masked) == action)
		return real;
	by_mask = policy_decide(verdicts->policy, &masked.action);
	return by_mask.by == BY_RULE && strstr(by_mask.rule, REDACTED_WORD) ? by_mask : real;
}

static bool is_distrusted(const struct verdicts *verdicts, const struct action *action)
{
	return verdicts->distrusts_hosts && action_is_network(action) && !action->net.is_own_host &&
	       !action->net.is_vetted && !table_has(&verdicts->vetted_hosts, action->net.host);
}

/* Returns whether a quota or a changed definition settles the request. No answer overrides them. */
static bool limit_call(const struct verdicts *verdicts, const struct mcp_action *call,
		       struct decision *decision)
{
	const struct rule *spent = mcp_quotas_find_spent(&verdicts->quotas, verdicts->policy, call);

	if (spent)
		*decision = (struct decision){ VERDICT_DENY, BY_RULE, spent->pattern, spent->origin,
					       .why = "this session has used up its max_calls" };
	else if (call->pinned && verdicts->ask != ASK_WAIT)
		*decision = (struct decision){
			VERDICT_DENY, BY_UNATTENDED,
			.why = "its definition has changed since it was approved. To see the "
			       "change "
			       "and approve it, call the tool in a session that has --ask wait"
		};
	return spent || call->pinned;
}

int verdicts_count_call(struct verdicts *verdicts, const struct mcp_action *call, struct error *err)
{
	return mcp_quotas_count(&verdicts->quotas, verdicts->policy, call, err);
}

struct decision verdicts_decide(struct verdicts *verdicts, const struct action *action,
				int64_t line)
{
	struct decision decision = consult_policy(verdicts, action);

	if (action->type == ACTION_MCP && decision.verdict != VERDICT_DENY &&
	    limit_call(verdicts, &action->mcp, &decision))
		return decision;
	if (decision.verdict == VERDICT_ALLOW && is_distrusted(verdicts, action))
		decision = (struct decision){
			VERDICT_ASK, BY_BUILTIN,
			.why = "a decoy credential was read, so this host is asked about again",
			.after_alert = true
		};
	else if (decision.verdict == VERDICT_ASK && !decision.why &&
		 is_distrusted(verdicts, action))
		decision.why = "a decoy credential was read, and this is a new host";
	if (decision.verdict != VERDICT_ASK)
		return decision;
	if (action_leak(action) && decide_leak(verdicts, action, &decision))
		return decision;
	if (!action_is_network(action) && table_has(&verdicts->allowed_lines, NUMBER_KEY(line)))
		return (struct decision){ VERDICT_ALLOW, BY_USER,
					  .why = "the rest of the command line" };
	if (verdicts->ask != ASK_WAIT) {
		const bool needs_user = action_is_network(action) && action->net.private_why;

		decision.verdict =
			verdicts->ask == ASK_ALLOW && !needs_user ? VERDICT_ALLOW : VERDICT_DENY;
		decision.by = BY_UNATTENDED;
	}
	return decision;
}

struct decision verdicts_after_approver(const struct verdicts *verdicts,
					const struct action *action)
{
	if (verdicts->is_attended)
		return (struct decision){ .verdict = VERDICT_ASK };
	if (action_is_network(action) && action_leak(action) &&
	    is_masked_unasked(action, ASK_DENY) && !action->net.leak_is_unmaskable)
		return (struct decision){ VERDICT_ALLOW, BY_UNATTENDED, .masks = true };
	return (struct decision){ VERDICT_DENY, BY_UNATTENDED,
				  .why = "the approver gave no verdict" };
}

const char *verdicts_list_patterns(const struct verdicts *verdicts, const struct action *action,
				   struct strlist *patterns)
{
	const struct policy *policy = verdicts->policy;
	const char *registry = policy_decide(policy, action).by == BY_DEFAULT
				       ? policy_registry(policy, action, patterns)
				       : NULL;
	scoped_masked_action masked = { 0 };

	if (!registry && !action_leak(action))
		rule_exact_patterns(patterns, redact_action(verdicts->redactor, action, &masked),
				    policy->home);
	return registry;
}

/* A pattern that does not match the action that it was typed for is most likely a mistake. */
static int check_pattern(const struct verdicts *verdicts, const struct action *action,
			 const char *pattern, enum verdict verdict, struct error *err)
{
	struct rule rule;
	scoped_masked_action masked = { 0 };
	struct action subject = strstr(pattern, REDACTED_WORD)
					? *redact_action(verdicts->redactor, action, &masked)
					: *action;
	bool matches;

	if (action_leak(action))
		return error_set(err, "no pattern can let a secret through; answer for this one");
	if (rule_init(&rule, action->type, verdict, pattern, NULL, "", err) < 0)
		return -1;
	matches = policy_rule_matches(verdicts->policy, &rule, true, &subject);
	rule_free(&rule);
	return matches ? 0 : error_set(err, "the pattern '%s' does not match this action", pattern);
}

/* Returns a copy of a pattern, with a mask in place of each secret, or NULL for NULL. */
static char *redact_pattern(struct redactor *redactor, const char *pattern)
{
	char *masked = pattern ? redact_text(redactor, pattern, REDACT_TEXT) : NULL;

	if (masked)
		text_replace(&masked, REDACTED, "\\[" REDACTED_WORD "\\]");
	return masked ?: xstrdup_or_null(pattern);
}

/* Returns the pattern that the answer gives in place of the exact one, to free, or NULL. */
static char *chosen_pattern(const struct verdicts *verdicts, const struct action *action,
			    const struct ipc_answer *answer)
{
	struct buffer pattern = { 0 };

	if (!answer->whole_server || action->type != ACTION_MCP)
		return redact_pattern(verdicts->redactor, answer->pattern);
	mcp_pattern_add(&pattern, &action->mcp, true);
	return buffer_take(&pattern);
}

/* An allowance is for one server, and the rule that asked. A denial stays with the name. */
static void bind_allowance(const struct verdicts *verdicts, struct strlist *patterns,
			   const struct action *action)
{
	const struct decision decision = consult_policy(verdicts, action);
	const struct rule *rule = policy_mcp_rule_of(verdicts->policy, &decision);
	const bool has_asked = rule && rule->verdict == VERDICT_ASK;
	struct digest key = { 0 };

	if (has_asked)
		key = policy_mcp_rule_key(rule);
	for (size_t i = 0; i < patterns->count; i++) {
		scoped_free char *loose = patterns->items[i];

		patterns->items[i] =
			mcp_pattern_bind(loose, &action->mcp, has_asked ? key.hex : NULL);
	}
}

int verdicts_remember(struct verdicts *verdicts, const struct action *action, int64_t line,
		      const struct ipc_answer *answer, struct strlist *patterns, struct error *err)
{
	const bool allows = answer->verdict == ANSWER_ALLOW;
	const enum verdict verdict = allows ? VERDICT_ALLOW : VERDICT_DENY;
	scoped_free char *pattern = chosen_pattern(verdicts, action, answer);

	if (answer->whole_server && action->type != ACTION_MCP)
		return error_set(err, "this prompt is not about an MCP server; leave out --server");
	if (pattern && check_pattern(verdicts, action, pattern, verdict, err) < 0)
		return -1;
	if (answer->only_check)
		return 0;
	if (answer->verdict == ANSWER_MASK)
		return add_mask(verdicts, action, err);
	if (answer->scope == ANSWER_LINE && allows && line)
		table_put(&verdicts->allowed_lines, NUMBER_KEY(line), NULL);
	if (answer->scope == ANSWER_ONCE || answer->scope == ANSWER_LINE)
		return 0;
	if (action_leak(action)) {
		table_put(&verdicts->leak_answers, action_leak_id(action),
			  allows ? verdicts : NULL);
		return 0;
	}
	if (pattern)
		strlist_add(patterns, pattern);
	else
		verdicts_list_patterns(verdicts, action, patterns);
	if (allows && action->type == ACTION_MCP)
		bind_allowance(verdicts, patterns, action);
	if (remembered_add(verdicts->policy, verdicts->session,
			   answer->scope == ANSWER_ALWAYS ? SCOPE_ALWAYS : SCOPE_SESSION,
			   action->type, verdict, patterns, answer->note, err) < 0)
		return -1;
	if (allows && action_is_network(action))
		table_put(&verdicts->vetted_hosts, action->net.host, NULL);
	return 0;
}

int verdicts_reload(struct verdicts *verdicts, struct error *err)
{
	if (!remembered_watch_has_changed(&verdicts->saved_rules) && !verdicts->was_relaxed)
		return 0;
	verdicts->was_relaxed = false;
	return remembered_load(verdicts->policy, verdicts->session, err) < 0 ? -1 : 1;
}

void verdicts_distrust_hosts(struct verdicts *verdicts)
{
	verdicts->distrusts_hosts = true;
	table_free(&verdicts->vetted_hosts, NULL);
}

bool verdicts_are_hosts_distrusted(const struct verdicts *verdicts)
{
	return verdicts->distrusts_hosts;
}

static bool is_restricted(const struct verdicts *verdicts)
{
	return verdicts->distrusts_hosts || verdicts->policy->tightened;
}

json_t *verdicts_list_restrictions(const struct verdicts *verdicts)
{
	json_t *lines;

	if (!is_restricted(verdicts))
		return NULL;
	lines = json_pack("[{sb}]", "distrusts_hosts", verdicts->distrusts_hosts);
	remembered_add_allowances(lines, verdicts->policy);
	return lines;
}

bool verdicts_relax(struct verdicts *verdicts)
{
	bool was_strict = is_restricted(verdicts);

	verdicts->distrusts_hosts = verdicts->policy->tightened = false;
	verdicts->was_relaxed |= was_strict;
	return was_strict;
}
