#include "core/detect/alert.h"

static const char *const reasons[][2] = {
	{ "decoy",
	  "The file is a fake that no task needs, so something is looking for credentials." },
	{ "secret-then-connect",
	  "That is how a credential is stolen, and the network cannot be rewound." },
	{ "download-then-run", "Code that nobody has read runs with all that the jail can reach." },
	{ "temporary-binary",
	  "A program there is in no diff, which is why malware likes such places." },
	{ "socket-shell", "Whoever is at the other end can run commands in the jail." },
	{ "probing", "That is how an intruder maps a network, or looks for a way out." },
	{ "dns-data",
	  "A name can carry data past a firewall. No lookup leaves the jail before a verdict." },
	{ "mass-deletion", "Applied, it would delete your work. Your files are untouched, and a "
			   "rewind restores the jail's." },
	{ "persistence", "Outside a jail, it would run again by itself, long after the task." },
	{ "refused-call",
	  "The call failed. Some programs try it and do without, and so do attempts to escape." },
	{ "lookalike-package",
	  "Attackers publish packages under such names, and installing one runs its code." },
	{ "failure-loop",
	  "Nothing changes between the tries, so it only uses up time and tokens." },
	{ "runaway", "It may slow your machine down until a limit ends it." },
	{ "prompt-injection", "A model may obey text that it reads. This is a heuristic, and can "
			      "be wrong either way." },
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
	return NULL;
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
