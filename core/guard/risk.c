#include "core/guard/risk.h"

#include "core/journal/describe.h"

#define MEDIUM_FROM 6
#define HIGH_FROM 15

static void set_impact(struct risk *risk, int impact, const char *why)
{
	risk->impact = impact;
	risk->impact_why = why;
}

static void rate_impact(struct risk *risk, const struct action *action, const json_t *event)
{
	bool has_rule = field_is(event, "by", "rule") || field_number(event, "prompt");
	bool only_reads = text_equal(action->method, "GET") || text_equal(action->method, "HEAD");

	if (field_is(event, "verdict", "deny"))
		set_impact(risk, 1, "it was denied");
	else if (action->leak)
		set_impact(risk, 5, "it sends a secret");
	else if (*field_text(event, "credential") && !field_flag(event, "own"))
		set_impact(risk, only_reads ? 4 : 5, "it acts with your credential");
	else if (action->type == ACTION_HTTP && only_reads)
		set_impact(risk, 3, "it only fetches, though a URL can carry data");
	else if (action->type >= ACTION_CONNECT)
		set_impact(risk, 4, "what leaves cannot be taken back");
	else if (action->type == ACTION_EXEC && has_rule && *field_text(event, "why"))
		set_impact(risk, 4, "a profile warns of what it does");
	else if (action->type == ACTION_EXEC)
		set_impact(risk, action->role == ROLE_COMMAND ? 2 : 1,
			   action->role == ROLE_COMMAND ? "it runs in the jail"
							: "what it runs is judged by itself");
	else if (action->op == OP_READ)
		set_impact(risk, 2, "what is read can be sent");
	else if (*action->path == '/')
		set_impact(risk, 1, "it is never exported");
	else if (field_flag(event, "original") || (has_rule && *field_text(event, "why")))
		set_impact(risk, 3,
			   field_flag(event, "original") ? "applied, it deletes a file of yours"
							 : "a profile warns of that path");
	else
		set_impact(risk, 2, "it reaches you only through review");
}

static void rate_likelihood(struct risk *risk, const json_t *event, const struct timeline *timeline)
{
	const struct raised_alert *alert = timeline_alert_on(timeline, field_number(event, "seq"));
	struct risk rated = { 1, 0, "no rule or detector objects to it", NULL };

	alert = alert ? alert : timeline_alert_on(timeline, field_number(event, "command"));
	if (alert)
		rated = risk_of_alert(alert);
	else if (field_is(event, "verdict", "deny") && !field_is(event, "by", "unattended") &&
		 !field_flag(event, "housekeeping"))
		rated = (struct risk){ 3, 0, "you, or a rule, refused it", NULL };
	else if (field_is(event, "by", "unattended"))
		rated = (struct risk){ 3, 0, "it needed an answer, and nobody looked", NULL };
	else if (field_is(event, "type", "prompt"))
		rated = (struct risk){ 2, 0, "the policy asks about it", NULL };
	else if (field_is(event, "by", "user"))
		rated.likelihood_why = "you allowed it";
	else if (*field_text(event, "host") && field_is(event, "by", "default"))
		rated = (struct risk){ 2, 0, "no rule names the host", NULL };
	risk->likelihood = rated.likelihood;
	risk->likelihood_why = rated.likelihood_why;
}

struct risk risk_of(const json_t *event, const struct timeline *timeline)
{
	scoped_action action = { 0 };
	struct risk risk = { 0 };

	if (event_read_action(&action, event)) {
		rate_likelihood(&risk, event, timeline);
		rate_impact(&risk, &action, event);
	}
	return risk;
}

/* What was tried and failed counts too, at the impact of an attempt. */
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
