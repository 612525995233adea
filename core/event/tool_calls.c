#include "core/event/tool_calls.h"

#include <ctype.h>

#include "core/event/describe.h"
#include "core/event/timeline_steps.h"

#define LINE_BYTES_MAX 1024
#define LINK_DISTANCE_MAX 32 /* A model rarely makes more calls in one reply. */

const char *const call_state_names[] = { "denied", "running", "done", "failed", "no result" };

void tool_calls_add_name(struct buffer *out, const struct mcp_action *mcp)
{
	if (mcp->operation == MCP_CALL)
		buffer_printf(out, TOOL_NAME_PREFIX "%s/%s", mcp->server, mcp->tool);
	else
		buffer_printf(out, TOOL_NAME_PREFIX "%s (%s)", mcp->server,
			      mcp_operation_names[mcp->operation]);
}

static struct tool_call *find(const struct timeline *timeline, int64_t seq)
{
	size_t count = COUNT_UP_TO(timeline->call_count, timeline->calls[item].seq, seq);

	return count && timeline->calls[count - 1].seq == seq ? &timeline->calls[count - 1] : NULL;
}

static int folded(char byte)
{
	return isalnum((unsigned char)byte) ? byte : '_';
}

/* Assistants give the model names such as mcp__SERVER__TOOL, and may replace punctuation. */
static bool names_tool(const char *name, const struct tool_call *call)
{
	const char *tool = strchr(call->tool->name, '/');
	size_t length = strlen(name);

	if (!tool || strlen(++tool) > length)
		return false;
	length -= strlen(tool);
	for (size_t i = 0; tool[i]; i++)
		if (folded(tool[i]) != folded(name[length + i]))
			return false;
	return !length || folded(name[length - 1]) == '_';
}

static bool link_pair(struct conversation_turn *turn, struct tool_call *call)
{
	if (!turn->tool || turn->exec || turn->call || call->has_turn ||
	    !names_tool(turn->tool, call))
		return false;
	turn->call = call->seq;
	call->has_turn = true;
	return true;
}

/* Returns the index of the first turn of the model's latest response. */
static size_t response_start(const struct timeline *timeline)
{
	size_t first = timeline->turn_count;

	while (first && timeline->turn_count - first < LINK_DISTANCE_MAX &&
	       (timeline->turns[first - 1].role == TURN_CALL ||
		timeline->turns[first - 1].role == TURN_REPLY))
		first--;
	return first;
}

/* An assistant may call a tool before the model's response has ended, so either can come first. */
void tool_calls_link_last_turn(struct timeline *timeline)
{
	size_t turn = response_start(timeline);
	int64_t since = turn ? timeline->turns[turn - 1].seq : 0;
	size_t first = COUNT_UP_TO(timeline->call_count, timeline->calls[item].seq, since);

	for (size_t i = first; i < MIN(timeline->call_count, first + LINK_DISTANCE_MAX); i++)
		if (link_pair(&timeline->turns[timeline->turn_count - 1], &timeline->calls[i]))
			return;
}

const char *tool_calls_add(struct timeline *timeline, const struct journal_event *event,
			   const struct contacted_host *tool)
{
	struct tool_call *call = array_push(timeline->calls, timeline->call_count);
	scoped_buffer line = { 0 };

	action_add_subject(&line, &event->action);
	event_describe_outcome(&line, event);
	*call = (struct tool_call){ timeline->seq, timeline->time, tool,
				    xstrndup(line.data, LINE_BYTES_MAX),
				    .state = journal_event_is_allowed(event) ? CALL_ACTIVE
									     : CALL_DENIED };
	for (size_t i = response_start(timeline); i < timeline->turn_count; i++)
		if (link_pair(&timeline->turns[i], call))
			break;
	return call->line;
}

void tool_calls_add_result(struct timeline *timeline, const struct mcp_result_event *result)
{
	struct tool_call *call = find(timeline, result->call);

	if (!call || call->state != CALL_ACTIVE)
		return;
	call->result = timeline->seq;
	call->duration_ms = MIN(MAX(result->duration_ms, 0), INT32_MAX);
	call->state = result->cancelled	 ? CALL_UNANSWERED
		      : result->is_error ? CALL_FAILED
					 : CALL_DONE;
	call->is_suspect = result->suspicion && *result->suspicion;
}

const struct tool_call *tool_call_find(const struct timeline *timeline, int64_t seq)
{
	return seq <= timeline->seq ? find(timeline, seq) : NULL;
}

enum call_state tool_call_state(const struct timeline *timeline, const struct tool_call *call)
{
	if (call->state != CALL_ACTIVE && call->result <= timeline->seq)
		return call->state;
	return timeline->ended || call->time < timeline->started ? CALL_UNANSWERED : CALL_ACTIVE;
}

void tool_calls_free(struct timeline *timeline)
{
	for (size_t i = 0; i < timeline->call_count; i++)
		free(timeline->calls[i].line);
	free(timeline->calls);
}
