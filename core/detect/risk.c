#include "core/detect/risk.h"

#define MEDIUM_FROM 6
#define HIGH_FROM 15

static void set_impact(struct risk *risk, int impact, const char *why)
{
	risk->impact = impact;
	risk->impact_why = why;
}

/* Whether a rule that gives a reason decided, or made the user decide. */
static bool has_warning(const struct recorded_decision *decision)
{
	return (decision->by == BY_RULE || decision->prompt) && *decision->why;
}

static void rate_exec(struct risk *risk, const struct journal_event *event)
{
	if (has_warning(&event->decision))
		set_impact(risk, 4, "a profile warns of what it does");
	else if (event->action.exec.role == ROLE_COMMAND)
		set_impact(risk, 2, "it runs in the jail");
	else
		set_impact(risk, 1, "what it runs is judged by itself");
}

static void rate_write(struct risk *risk, const struct journal_event *event)
{
	const struct write_action *write = &event->action.write;

	if (write->op == OP_READ)
		set_impact(risk, 2, "what is read can be sent");
	else if (*write->path == '/')
		set_impact(risk, 1, "it is never exported");
	else if (write->is_original)
		set_impact(risk, 3, "applied, it deletes a file of yours");
	else if (has_warning(&event->decision))
		set_impact(risk, 3, "a profile warns of that path");
	else
		set_impact(risk, 2, "it reaches you only through review");
}

static void rate_network(struct risk *risk, const struct journal_event *event)
{
	const struct network_action *net = &event->action.net;
	bool only_reads = text_equal(net->method, "GET") || text_equal(net->method, "HEAD");

	if (action_leak(&event->action))
		set_impact(risk, 5, "it sends a secret");
	else if (*journal_event_http(event)->credential && !net->is_own_host)
		set_impact(risk, only_reads ? 4 : 5, "it acts with your credential");
	else if (only_reads)
		set_impact(risk, 3, "it only fetches, though a URL can carry data");
	else
		set_impact(risk, 4, "what leaves cannot be taken back");
}

static void rate_impact(struct risk *risk, const struct journal_event *event)
{
	if (event->decision.verdict == RECORDED_DENY) {
		set_impact(risk, 1, "it was denied");
		return;
	}
	switch (event->action.type) {
	case ACTION_EXEC:
		rate_exec(risk, event);
		break;
	case ACTION_WRITE:
		rate_write(risk, event);
		break;
	case ACTION_CONNECT:
	case ACTION_HTTP:
		rate_network(risk, event);
		break;
	}
}

static void rate_likelihood(struct risk *risk, const struct journal_event *event,
			    const struct timeline *timeline)
{
	const struct raised_alert *alert = timeline_alert_on(timeline, event->seq);
	struct risk rated = { 1, 0, "no rule or detector objects to it", NULL };

	alert = alert ? alert : timeline_alert_on(timeline, event->action.command);
	if (alert)
		rated = risk_of_alert(alert);
	else if (event->decision.verdict == RECORDED_DENY && event->decision.by != BY_UNATTENDED &&
		 !event->action.housekeeping)
		rated = (struct risk){ 3, 0, "you, or a rule, refused it", NULL };
	else if (event->decision.by == BY_UNATTENDED)
		rated = (struct risk){ 3, 0, "it needed an answer, and nobody looked", NULL };
	else if (event->type == EVENT_PROMPT)
		rated = (struct risk){ 2, 0, "the policy asks about it", NULL };
	else if (event->decision.by == BY_USER)
		rated.likelihood_why = "you allowed it";
	else if (action_is_network(&event->action) && event->decision.by == BY_DEFAULT)
		rated = (struct risk){ 2, 0, "no rule names the host", NULL };
	risk->likelihood = rated.likelihood;
	risk->likelihood_why = rated.likelihood_why;
}

struct risk risk_of(const struct journal_event *event, const struct timeline *timeline)
{
	struct risk risk = { 0 };

	if (journal_event_has_action(event)) {
		rate_likelihood(&risk, event, timeline);
		rate_impact(&risk, event);
	}
	return risk;
}

/* A failed attempt is rated too, with the impact of an attempt. */
struct risk risk_of_alert(const struct raised_alert *alert)
{
	static const struct risk by_severity[] = {
		{ 2, 2, "it is behind a low alert", "it did no harm by itself" },
		{ 4, 2, "it is behind a medium alert", "the jail contains it" },
		{ 5, 3, "it is behind a high alert", "it aims beyond the jail" },
	};

	return by_severity[alert->severity];
}

int risk_score(struct risk risk)
{
	return risk.likelihood * risk.impact;
}

const char *risk_level(struct risk risk)
{
	return risk_score(risk) >= HIGH_FROM	 ? "high"
	       : risk_score(risk) >= MEDIUM_FROM ? "medium"
						 : "low";
}

void risk_add_text(struct buffer *out, struct risk risk)
{
	buffer_printf(out, "%s, %d = likelihood %d (%s) x impact %d (%s)", risk_level(risk),
		      risk_score(risk), risk.likelihood, risk.likelihood_why, risk.impact,
		      risk.impact_why);
}

void risk_to_json(struct risk risk, json_t *object)
{
	field_set_text(object, "level", risk_level(risk));
	field_set_number(object, "score", risk_score(risk));
	field_set_number(object, "likelihood", risk.likelihood);
	field_set_text(object, "likelihood_why", risk.likelihood_why);
	field_set_number(object, "impact", risk.impact);
	field_set_text(object, "impact_why", risk.impact_why);
}
