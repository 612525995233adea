#include "core/supervisor/verdicts.h"

#include "core/policy/assistant.h"
#include "core/policy/remembered.h"
#include "core/supervisor/leak_answers.h"

#define OWN_HOSTS_MAX 64

struct verdicts {
	struct policy *policy;
	struct redactor *redactor;
	const struct session *session;
	enum ask_mode ask;
	struct leak_answers leaks;
	struct table allowed_lines;
	struct table own_hosts; /* The hosts that the assistant used before any decoy was read. */
	struct table vetted_hosts; /* The hosts that the user has allowed since one was read. */
	bool distrusts_hosts;
};

struct verdicts *verdicts_new(struct policy *policy, struct redactor *redactor,
			      const struct session *session, enum ask_mode ask)
{
	struct verdicts *verdicts = xcalloc(1, sizeof(*verdicts));

	*verdicts = (struct verdicts){ policy, redactor, session, ask,
				       .leaks.session_dir = session->dir };
	return verdicts;
}

void verdicts_free(struct verdicts *verdicts)
{
	leak_answers_free(&verdicts->leaks);
	table_free(&verdicts->allowed_lines, NULL);
	table_free(&verdicts->own_hosts, NULL);
	table_free(&verdicts->vetted_hosts, NULL);
	free(verdicts);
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

struct decision verdicts_decide(struct verdicts *verdicts, const struct action *action,
				int64_t line)
{
	struct decision decision = consult_policy(verdicts, action);

	if (decision.verdict == VERDICT_ALLOW && is_distrusted(verdicts, action))
		decision = (struct decision){
			VERDICT_ASK, BY_GUARD,
			.why = "a decoy credential was read, so this host is asked about again",
			.after_alert = true
		};
	else if (decision.verdict == VERDICT_ASK && !decision.why &&
		 is_distrusted(verdicts, action))
		decision.why = "a decoy credential was read, and this is a new host";
	if (decision.verdict != VERDICT_ASK)
		return decision;
	if (action_leak(action) &&
	    leak_answers_decide(&verdicts->leaks, action, verdicts->ask, &decision))
		return decision;
	if (!action_is_network(action) && table_has(&verdicts->allowed_lines, NUMBER_KEY(line)))
		return (struct decision){ VERDICT_ALLOW, BY_USER,
					  .why = "the rest of the command line" };
	if (verdicts->ask != ASK_WAIT) {
		decision.verdict = verdicts->ask == ASK_ALLOW ? VERDICT_ALLOW : VERDICT_DENY;
		decision.by = BY_UNATTENDED;
	}
	return decision;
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

int verdicts_remember(struct verdicts *verdicts, const struct action *action, int64_t line,
		      const struct ipc_answer *answer, struct strlist *patterns, struct error *err)
{
	const bool allows = answer->verdict == ANSWER_ALLOW;
	const enum verdict verdict = allows ? VERDICT_ALLOW : VERDICT_DENY;
	scoped_free char *pattern = redact_pattern(verdicts->redactor, answer->pattern);

	if (pattern && check_pattern(verdicts, action, pattern, verdict, err) < 0)
		return -1;
	if (answer->only_check)
		return 0;
	if (answer->verdict == ANSWER_MASK)
		return leak_answers_add_mask(&verdicts->leaks, action, err);
	if (answer->scope == ANSWER_LINE && allows && line)
		table_put(&verdicts->allowed_lines, NUMBER_KEY(line), NULL);
	if (answer->scope == ANSWER_ONCE || answer->scope == ANSWER_LINE)
		return 0;
	if (action_leak(action)) {
		leak_answers_add(&verdicts->leaks, action, allows);
		return 0;
	}
	if (pattern)
		strlist_add(patterns, pattern);
	else
		verdicts_list_patterns(verdicts, action, patterns);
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
	return remembered_load(verdicts->policy, verdicts->session, err);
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

bool verdicts_relax(struct verdicts *verdicts)
{
	bool was_strict = verdicts->distrusts_hosts || verdicts->policy->tightened;

	verdicts->distrusts_hosts = verdicts->policy->tightened = false;
	return was_strict;
}
