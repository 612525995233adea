/* Follows each allowed request to its final result, which may come after retries or from a task. */
#ifndef CORE_GATEWAY_MCP_RESULTS_H
#define CORE_GATEWAY_MCP_RESULTS_H

#include "core/gateway/mcp/filter_state.h"

/*
 * These scan a response or a task's notification, and forward or hold it. If they fail, the message
 * is untouched and has had no output.
 */
int mcp_result_from_server(struct mcp_channel *, struct mcp_message *, struct error *);
int mcp_result_from_client(struct mcp_channel *, struct mcp_message *, struct error *);

#endif
