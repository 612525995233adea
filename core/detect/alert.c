#include "core/detect/alert.h"

#include "core/detect/detectors.h"

/* The reasons for the alerts that no detector raises. */
static const char *const reasons[][2] = {
	{ "leak", "A secret that has left cannot be taken back." },
	{ "credential", "A placeholder is of no use elsewhere, but a program that sends it there "
			"would send a real key too." },
	{ "wrong-name", "A server that hosts many names could be made to answer for one that you "
			"did not allow." },
	{ "switched-command",
	  "It changed its arguments while they were being judged, which no honest program does." },
	{ "limit", "The limit kept it from harming the rest of your machine." },
};

static const char *alert_why(const struct alert *alert)
{
	if (text_equal(alert->kind, "leak") && alert->cause == CAUSE_MASKED)
		return "The secret did not leave, but the program in the jail has read it.";
	if (text_equal(alert->kind, "leak") && alert->cause == CAUSE_BLOCKED)
		return "The secret did not leave, but the program that tried to send it may try "
		       "another way.";
	for (size_t i = 0; i < ARRAY_SIZE(reasons); i++)
		if (text_equal(alert->kind, reasons[i][0]))
			return reasons[i][1];
	return detectors_reason(alert->kind);
}

struct journal_event *alert_to_event(const struct alert *alert)
{
	int64_t causes[ALERT_EVENTS_MAX];
	struct alert_event fields = { alert->kind,
				      alert->severity,
				      alert->message,
				      alert_why(alert),
				      .events.items = causes,
				      .deny_type =
					      alert->rule ? action_names[alert->rule_type] : NULL,
				      .deny = alert->rule };

	for (size_t i = 0; i < ALERT_EVENTS_MAX; i++)
		if (alert->events[i] > 0 && (!i || alert->events[i] != alert->events[i - 1]))
			causes[fields.events.count++] = alert->events[i];
	return journal_event_copy(EVENT_OF(EVENT_ALERT, .alert = fields));
}
