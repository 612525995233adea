#include "core/detect/risk.h"

#define MEDIUM_FROM 6
#define HIGH_FROM 15

/* Whether a rule that gives a reason decided, or made the user decide. */
static bool has_warning(const struct recorded_decision *decision)
{
	return (decision->by == BY_RULE || decision->prompt) && *decision->why;
}

static struct rating rate_exec(const struct journal_event *event)
{
	if (has_warning(&event->decision))
		return (struct rating){ 4, "a profile warns of what it does" };
	if (event->action.exec.role == ROLE_COMMAND)
		return (struct rating){ 2, "it runs in the jail" };
	return (struct rating){ 1, "what it runs is judged by itself" };
}

static struct rating rate_write(const struct journal_event *event)
{
	const struct write_action *write = &event->action.write;

	if (write->op == OP_READ)
		return (struct rating){ 2, "what is read can be sent" };
	if (*write->path == '/')
		return (struct rating){ 1, "it is never exported" };
	if (write->is_original)
		return (struct rating){ 3, "applied, it deletes a file of yours" };
	if (has_warning(&event->decision))
		return (struct rating){ 3, "a profile warns of that path" };
	return (struct rating){ 2, "it reaches you only through review" };
}

static struct rating rate_network(const struct journal_event *event)
{
	const struct network_action *net = &event->action.net;
	bool only_reads = text_equal(net->method, "GET") || text_equal(net->method, "HEAD");

	if (action_leak(&event->action))
		return (struct rating){ 5, "it sends a secret" };
	if (*journal_event_http(event)->credential && !net->is_own_host)
		return (struct rating){ only_reads ? 4 : 5, "it acts with your credential" };
	if (only_reads)
		return (struct rating){ 3, "it only fetches, though a URL can carry data" };
	return (struct rating){ 4, "what leaves cannot be taken back" };
}

static struct rating rate_signature(const struct sign_action *sign)
{
	if (sign->purpose != SIGN_LOGIN)
		return (struct rating){ 4, "it signs in your name" };
	return (struct rating){ 5, sign->hosts.count ? "it logs in as you"
						     : "it logs in as you, to an unknown server" };
}

/* A server's claim that a tool is read-only does not lower the rating. */
static struct rating rate_mcp(const struct mcp_action *mcp)
{
	static const struct rating by_operation[] = {
		[MCP_CALL] = { 4, "what a tool does outside the jail cannot be taken back" },
		[MCP_READ] = { 3, "it only fetches, though a URI can carry data" },
		[MCP_SAMPLING] = { 3, "the server instructs your model, and gets its answer" },
		[MCP_INPUT] = { 3, "the server gets what you type" },
	};

	if (mcp->leak)
		return (struct rating){ 5, "it sends a secret" };
	return by_operation[mcp->operation];
}

static struct rating rate_impact(const struct journal_event *event)
{
	if (event->decision.verdict == RECORDED_DENY)
		return (struct rating){ 1, "it was denied" };
	switch (event->action.type) {
	case ACTION_EXEC:
		return rate_exec(event);
	case ACTION_WRITE:
		return rate_write(event);
	case ACTION_SIGN:
		return rate_signature(&event->action.sign);
	case ACTION_MCP:
		return rate_mcp(&event->action.mcp);
	case ACTION_CONNECT:
	case ACTION_HTTP:
		break;
	}
	return rate_network(event);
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

static struct rating rate_likelihood(const struct journal_event *event,
				     const struct timeline *timeline)
{
	const struct raised_alert *alert =
		timeline_alert_on(timeline, event->seq)
			?: timeline_alert_on(timeline, event->action.command);

	if (alert)
		return (struct rating){ risk_of_alert(alert).likelihood,
					risk_of_alert(alert).likelihood_why };
	if (event->decision.by == BY_UNATTENDED)
		return (struct rating){ 3, "it needed an answer, and nobody looked" };
	if (event->decision.verdict == RECORDED_DENY && event->decision.by == BY_APPROVER)
		return (struct rating){ 3, "the approver refused it" };
	if (event->decision.verdict == RECORDED_DENY && !event->action.housekeeping)
		return (struct rating){ 3, "you, or a rule, refused it" };
	if (event->type == EVENT_PROMPT)
		return (struct rating){ 2, "the policy asks about it" };
	if (event->decision.by == BY_APPROVER)
		return (struct rating){ 2, "the approver allowed it" };
	if (event->decision.by == BY_USER)
		return (struct rating){ 1, "you allowed it" };
	if (action_is_network(&event->action) && event->decision.by == BY_DEFAULT)
		return (struct rating){ 2, "no rule names the host" };
	if (event->action.type == ACTION_MCP && event->decision.by == BY_DEFAULT)
		return (struct rating){ 2, "no rule names the server" };
	return (struct rating){ 1, "no rule or detector objects to it" };
}

struct risk risk_of(const struct journal_event *event, const struct timeline *timeline)
{
	const struct rating likelihood = rate_likelihood(event, timeline),
			    impact = rate_impact(event);

	return (struct risk){ likelihood.level, impact.level, likelihood.why, impact.why };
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
