/* Reports a tool's result or definition in which the gateway's heuristic found possible
 * instructions. */

#include "core/detect/detector.h"

static void on_message(void *state UNUSED, const struct observation *seen)
{
	const char *suspicion = seen->event->message.suspicion;

	if (suspicion && *suspicion)
		detector_raise(
			seen,
			(struct alert){ .severity = SEVERITY_MEDIUM, .events = { seen->seq } },
			suspicion,
			"possible prompt injection (a heuristic): a tool's result has %s",
			suspicion);
}

static void raise_for_tool(const struct observation *seen, const char *server, const char *tool,
			   const char *suspicion)
{
	bool is_result = seen->event->type == EVENT_MCP_RESULT;
	scoped_free char *rule = tool_rule(server, tool);
	scoped_free char *name = xasprintf("%s%s%s", server, rule ? "/" : "", rule ? tool : "");
	const struct alert alert = { .severity = SEVERITY_MEDIUM,
				     .events = { seen->seq },
				     .rule_type = ACTION_MCP,
				     .rule = rule };

	/* The conversation shows a result again, which the same subject makes a repeat. */
	if (suspicion && *suspicion)
		detector_raise(seen, alert, is_result ? suspicion : name,
			       "possible prompt injection (a heuristic): %s %s has %s",
			       is_result ? "a result of"
			       : rule	 ? "the definition of"
					 : "text from the MCP server",
			       name, suspicion);
}

static void on_result(void *state UNUSED, const struct observation *seen)
{
	const struct mcp_result_event *result = &seen->event->mcp_result;

	raise_for_tool(seen, result->server, result->tool, result->suspicion);
}

static void on_finding(void *state UNUSED, const struct observation *seen)
{
	const struct mcp_problem_event *finding = &seen->event->mcp_problem;

	raise_for_tool(seen, finding->server, finding->tool, finding->message);
}

const struct detector prompt_injection_detector = {
	.why = "A model may obey text that it reads. This is a heuristic, and can "
	       "be wrong either way.",
	.on[EVENT_MESSAGE] = on_message,
	.on[EVENT_MCP_RESULT] = on_result,
	.on[EVENT_MCP_FINDING] = on_finding,
};
