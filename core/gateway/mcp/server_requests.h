/*
 * A server's requests for sampling or for the user's input. They are messages of their own until
 * 2025-11-25, and the inputRequests of a result or a task from 2026-07-28.
 */
#ifndef CORE_GATEWAY_MCP_SERVER_REQUESTS_H
#define CORE_GATEWAY_MCP_SERVER_REQUESTS_H

#include "core/gateway/mcp/filter_state.h"

/* If these two fail, the message is untouched and has had no output. */
int mcp_server_request_start(struct mcp_channel *, struct mcp_message *, struct error *);
/*
 * Holds a message until each of its inputs is allowed: an object of requests, or an array of the
 * params of requests for user input. `retry` is the key of the call that it answers, and `task` the
 * key of the task that they belong to. Either may be NULL.
 */
int mcp_inputs_start(struct mcp_channel *, struct mcp_message *, struct json_span inputs,
		     const char *retry, const char *task, struct error *);

/* `denial` is the reason to give, or NULL if it is allowed. */
void mcp_server_request_decide(struct mcp_request *, const char *denial);
void mcp_inputs_decide(struct mcp_request *, const char *denial);

#endif
