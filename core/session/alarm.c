#include "core/session/alarm.h"

#include "core/session/gate.h"

enum response { RESPONSE_LOG, RESPONSE_PAUSE, RESPONSE_STOP };

/*
 * What is said of one severity holds for the higher ones too, unless they have a word of their own.
 */
static enum response response_to(const struct supervisor *supervisor, enum severity severity)
{
	uint64_t response = RESPONSE_LOG;

	for (int each = SEVERITY_LOW; each <= (int)severity; each++)
		response = policy_number(&supervisor->policy, (enum key)(KEY_ALERT_LOW + each),
					 response);
	return response == RESPONSE_PAUSE && supervisor->launch->ask != ASK_WAIT
		       ? RESPONSE_STOP
		       : (enum response)response;
}

static int64_t sound(struct supervisor *supervisor, const struct alert *alert, bool may_tighten)
{
	enum response response =
		supervisor->jail_gone ? RESPONSE_LOG : response_to(supervisor, alert->severity);
	bool tightens = may_tighten && alert->severity == SEVERITY_HIGH &&
			!supervisor->policy.tightened &&
			policy_number(&supervisor->policy, KEY_TIGHTEN, true);
	json_t *fields = alert_to_json(alert);
	int64_t seq;

	/* First of all, so that nothing slips out while the rest is written. */
	if (response == RESPONSE_STOP)
		jail_kill(&supervisor->jail);
	supervisor->was_halted |= response == RESPONSE_STOP;
	supervisor->halts += response != RESPONSE_LOG;
	supervisor->policy.tightened |= tightens;
	field_set_text(fields, "response",
		       response == RESPONSE_LOG	    ? NULL
		       : response == RESPONSE_PAUSE ? "pause"
						    : "stop");
	if (tightens)
		field_set_flag(fields, "tightened", true);
	seq = supervisor_record(supervisor, "alert", fields);

	if (response == RESPONSE_PAUSE)
		supervisor_pause(supervisor, true);
	return seq;
}

static int64_t on_alert(void *context, const struct alert *alert)
{
	return sound(context, alert, true);
}

static void on_repeat(void *supervisor, json_t *fields)
{
	supervisor_record(supervisor, "repeat", fields);
}

struct detectors *alarm_new_detectors(struct supervisor *supervisor)
{
	return detectors_new(&supervisor->policy,
			     (struct detector_hooks){ on_alert, on_repeat, supervisor });
}

/* Unattended, strict would deny the rest of a script, for what the gateway has stopped already. */
static int64_t on_stopped(void *context, const struct alert *alert)
{
	struct supervisor *supervisor = context;

	return sound(supervisor, alert,
		     supervisor->launch->ask == ASK_WAIT || text_equal(alert->kind, "decoy"));
}

void alarm_raise(struct supervisor *supervisor, const struct alert *alert)
{
	on_stopped(supervisor, alert);
}

void alarm_raise_or_count(struct supervisor *supervisor, const struct alert *alert)
{
	detectors_merge(supervisor->detectors, alert, on_stopped);
}

void alarm_relax(struct supervisor *supervisor)
{
	supervisor->policy.tightened = false;
	gate_trust_hosts(supervisor->gate);
	supervisor_record(supervisor, "relax", json_object());
	gate_reconsider(supervisor->gate);
}
