#include "core/supervisor/alerts.h"

#include "core/supervisor/approvals.h"
#include "core/supervisor/console.h"

/*
 * What is said of one severity holds for the higher ones too, unless they have a word of their own.
 */
static enum response response_in_profile(const struct supervisor *supervisor,
					 enum severity severity)
{
	uint64_t response = RESPONSE_LOG;

	for (int each = SEVERITY_LOW; each <= (int)severity; each++)
		response = policy_number(&supervisor->policy, (enum key)(KEY_ALERT_LOW + each),
					 response);
	return response == RESPONSE_PAUSE && supervisor->launch->ask != ASK_WAIT
		       ? RESPONSE_STOP
		       : (enum response)response;
}

/* A halt for what the user has just allowed or masked would undo the answer. */
static bool was_answered(const struct supervisor *supervisor, const struct alert *alert)
{
	return (alert->cause == CAUSE_ALLOWED || alert->cause == CAUSE_MASKED) &&
	       supervisor->launch->ask == ASK_WAIT;
}

/* Only `alerts.high` itself turns this off: `medium: log` says nothing against a pause. */
static bool pauses_by_default(const struct supervisor *supervisor, const struct alert *alert)
{
	return alert->severity == SEVERITY_HIGH && !was_answered(supervisor, alert) &&
	       policy_number(&supervisor->policy, KEY_ALERT_HIGH, RESPONSE_PAUSE) != RESPONSE_LOG &&
	       console_is_attended(supervisor);
}

static enum response response_to(const struct supervisor *supervisor, const struct alert *alert)
{
	bool is_chosen = was_answered(supervisor, alert);
	enum response response = response_in_profile(
		supervisor, is_chosen ? MIN(alert->severity, SEVERITY_MEDIUM) : alert->severity);

	if (response == RESPONSE_LOG && pauses_by_default(supervisor, alert))
		response = RESPONSE_PAUSE;
	return supervisor->jail_gone || (response == RESPONSE_PAUSE && supervisor->is_ending)
		       ? RESPONSE_LOG
		       : response;
}

/* Unattended, strict would deny the rest of a script, for what has been stopped already. */
static bool tightens(const struct supervisor *supervisor, const struct alert *alert)
{
	return alert->severity == SEVERITY_HIGH && !supervisor->policy.tightened &&
	       policy_number(&supervisor->policy, KEY_TIGHTEN, true) &&
	       (alert->cause == CAUSE_SUSPECT ||
		(alert->cause == CAUSE_BLOCKED && supervisor->launch->ask == ASK_WAIT));
}

static int64_t on_alert(void *context, const struct alert *alert)
{
	struct supervisor *supervisor = context;
	enum response response = response_to(supervisor, alert);
	scoped_event *event = alert_to_event(alert);
	int64_t seq;

	/* First of all, so that nothing slips out while the rest is written. */
	if (response == RESPONSE_STOP)
		sandbox_kill(supervisor->sandbox);
	supervisor->was_halted |= response == RESPONSE_STOP;
	supervisor->halts += response != RESPONSE_LOG;
	supervisor->paused_by_alert |= response == RESPONSE_PAUSE;
	event->alert.response = response;
	if (tightens(supervisor, alert)) {
		supervisor->policy.tightened = true;
		event->alert.tightened = true;
	}
	seq = supervisor_record(supervisor, event);

	if (response == RESPONSE_PAUSE)
		supervisor_pause(supervisor, true);
	return seq;
}

static void on_repeat(void *supervisor, const struct journal_event *event)
{
	supervisor_record(supervisor, event);
}

struct detectors *alerts_new_detectors(struct supervisor *supervisor)
{
	return detectors_new(
		&supervisor->policy,
		(struct detector_hooks){ on_alert, on_repeat, supervisor, supervisor->redactor });
}

void alerts_raise(struct supervisor *supervisor, const struct alert *alert)
{
	on_alert(supervisor, alert);
}

void alerts_raise_or_count(struct supervisor *supervisor, const struct alert *alert)
{
	detectors_merge(supervisor->detectors, alert, on_alert);
}

void alerts_relax(struct supervisor *supervisor)
{
	bool distrusted = approvals_trust_hosts(supervisor->approvals);

	if (!distrusted && !supervisor->policy.tightened)
		return;
	supervisor->policy.tightened = false;
	supervisor_record(supervisor, EVENT_OF(EVENT_RELAX));
	approvals_reconsider(supervisor->approvals);
}
