/* Adds MCP requests, their results and changed definitions to a page of details. */
#ifndef TUI_DIALOGS_MCP_DETAILS_H
#define TUI_DIALOGS_MCP_DETAILS_H

#include "core/event/tool_calls.h"
#include "tui/model/model.h"
#include "tui/widgets/dialog.h"

void mcp_details_request(struct page *, const struct mcp_action *);
void mcp_details_answers(struct page *, const struct mcp_action *); /* What each would save. */
/* Adds what followed an event: the result of an `mcp`, or the diff of an `mcp_change`. */
void mcp_details_outcome(struct page *, const struct model *, const struct journal_event *);
/* "12ms", "failed" or "running". */
const char *mcp_call_outcome(char out[16], const struct timeline *, const struct tool_call *);

#endif
