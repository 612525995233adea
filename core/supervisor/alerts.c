#include "core/supervisor/alerts.h"

struct alerts {
	struct policy *policy;
	struct recorder *recorder;
	struct run *run;
	struct detectors *detectors;
	uint64_t interruptions;
	bool can_prompt, is_attended;
};

/* The response for one severity also applies to each higher severity that has none of its own. */
static enum response response_in_profile(const struct alerts *alerts, enum severity severity)
{
	uint64_t response = RESPONSE_LOG;

	for (int each = SEVERITY_LOW; each <= (int)severity; each++)
		response =
			policy_number(alerts->policy, (enum key)(KEY_ALERT_LOW + each), response);
	return response == RESPONSE_PAUSE && !alerts->can_prompt ? RESPONSE_STOP
								 : (enum response)response;
}

static enum response response_to(const struct alerts *alerts, const struct alert *alert)
{
	/* Interrupting an action that the user has just allowed or masked would undo the answer. */
	bool was_answered = alerts->can_prompt &&
			    (alert->cause == CAUSE_ALLOWED || alert->cause == CAUSE_MASKED);
	enum severity severity =
		was_answered ? MIN(alert->severity, SEVERITY_MEDIUM) : alert->severity;
	enum response response = response_in_profile(alerts, severity);

	/* Only `alerts.high: log` turns the default pause off. `alerts.medium: log` does not. */
	if (response == RESPONSE_LOG && severity == SEVERITY_HIGH && alerts->is_attended &&
	    policy_number(alerts->policy, KEY_ALERT_HIGH, RESPONSE_PAUSE) != RESPONSE_LOG)
		response = RESPONSE_PAUSE;
	return run_accepts(alerts->run,
			   response == RESPONSE_PAUSE ? RUN_ON_ALERT_PAUSE : RUN_ON_ALERT_STOP)
		       ? response
		       : RESPONSE_LOG;
}

/*
 * Without prompts, a tightened policy denies the rest of a script. That is too much for an attempt
 * that was already blocked.
 */
static bool tightens_policy(const struct alerts *alerts, const struct alert *alert)
{
	return alert->severity == SEVERITY_HIGH && !alerts->policy->tightened &&
	       policy_number(alerts->policy, KEY_TIGHTEN, true) &&
	       (alert->cause == CAUSE_SUSPECT ||
		(alert->cause == CAUSE_BLOCKED && alerts->can_prompt));
}

static int64_t on_alert(void *context, const struct alert *alert)
{
	struct alerts *alerts = context;
	enum response response = response_to(alerts, alert);
	scoped_event *event = alert_to_event(alert);
	int64_t seq;

	/* The kill comes first, so that the jail cannot act while the alert is being written. */
	if (response == RESPONSE_STOP)
		run_handle(alerts->run, RUN_ON_ALERT_STOP);
	alerts->interruptions += response != RESPONSE_LOG;
	event->alert.response = response;
	event->alert.tightened = tightens_policy(alerts, alert);
	alerts->policy->tightened |= event->alert.tightened;
	seq = recorder_add(alerts->recorder, event);
	if (response == RESPONSE_PAUSE)
		run_handle(alerts->run, RUN_ON_ALERT_PAUSE);
	return seq;
}

static void on_repeat(void *context, const struct journal_event *event)
{
	const struct alerts *alerts = context;

	recorder_add(alerts->recorder, event);
}

struct alerts *alerts_new(struct policy *policy, struct redactor *redactor,
			  struct recorder *recorder, struct run *run, enum ask_mode ask)
{
	struct alerts *alerts = xcalloc(1, sizeof(*alerts));
	const struct detector_hooks hooks = { on_alert, on_repeat, alerts, redactor };

	*alerts = (struct alerts){ policy, recorder, run, detectors_new(policy, hooks),
				   .can_prompt = ask == ASK_WAIT };
	return alerts;
}

void alerts_raise(struct alerts *alerts, const struct alert *alert)
{
	on_alert(alerts, alert);
}

void alerts_raise_or_count(struct alerts *alerts, const struct alert *alert)
{
	detectors_merge(alerts->detectors, alert, on_alert);
}

void alerts_observe(struct alerts *alerts, const struct journal_event *event)
{
	/* Raising an alert records these events, and must not re-enter the detectors. */
	if (event->type != EVENT_ALERT && event->type != EVENT_REPEAT && event->type != EVENT_PAUSE)
		detectors_add(alerts->detectors, event);
}

void alerts_flush(struct alerts *alerts)
{
	detectors_flush(alerts->detectors);
}

void alerts_set_attended(struct alerts *alerts, bool is_attended)
{
	alerts->is_attended = is_attended;
}

uint64_t alerts_count_interruptions(const struct alerts *alerts)
{
	return alerts->interruptions;
}

const struct detectors *alerts_detectors(const struct alerts *alerts)
{
	return alerts->detectors;
}
