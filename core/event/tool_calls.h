/* The timeline's list of MCP requests, with their results and the model's calls behind them. */
#ifndef CORE_EVENT_TOOL_CALLS_H
#define CORE_EVENT_TOOL_CALLS_H

#include "core/event/timeline.h"

#define TOOL_NAME_PREFIX "mcp " /* It keeps the names of tools apart from those of hosts. */

enum call_state { CALL_DENIED, CALL_ACTIVE, CALL_DONE, CALL_FAILED, CALL_UNANSWERED };

struct tool_call {
	int64_t seq, time;
	const struct contacted_host *tool; /* It counts the calls of this tool. */
	char *line;			   /* The tool and the start of the arguments. */
	/* These come from the result, which may be later than the timeline's position. */
	int64_t result, duration_ms;
	enum call_state state; /* Views use tool_call_state(). */
	bool is_suspect;
	bool has_turn;
};

/* Appends the name under which the timeline counts such requests. Names sort by server. */
void tool_calls_add_name(struct buffer *, const struct mcp_action *);
/* Adds an `mcp` event, and returns its line. */
const char *tool_calls_add(struct timeline *, const struct journal_event *,
			   const struct contacted_host *tool);
void tool_calls_add_result(struct timeline *, const struct mcp_result_event *);
void tool_calls_link_last_turn(struct timeline *);
void tool_calls_free(struct timeline *);

/* These two go by the timeline's position. */
const struct tool_call *tool_call_find(const struct timeline *, int64_t seq); /* Or NULL. */
enum call_state tool_call_state(const struct timeline *, const struct tool_call *);
extern const char *const call_state_names[];

#endif
