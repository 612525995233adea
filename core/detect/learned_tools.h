/* Narrows the rule for an MCP tool that was allowed with some arguments, and denied with others. */
#ifndef CORE_DETECT_LEARNED_TOOLS_H
#define CORE_DETECT_LEARNED_TOOLS_H

#include "core/event/action.h"

/*
 * Finds an argument of the call whose value none of the excluded calls of that tool has. Returns
 * its name and appends a glob for the value, or returns NULL.
 */
const char *learned_tool_argument(struct buffer *glob, const struct mcp_action *call,
				  const struct action *excluded, size_t count);

#endif
