/* A client's tools/call and resources/read requests, from their arrival until their verdict. */
#ifndef CORE_GATEWAY_MCP_CALLS_H
#define CORE_GATEWAY_MCP_CALLS_H

#include "core/gateway/mcp/filter_state.h"

/* Holds the request. If that fails, the message is untouched and has had no output. */
int mcp_call_start(struct mcp_channel *, struct mcp_message *, struct error *);
/* `denial` is the reason to give, or NULL if it is allowed. */
void mcp_call_decide(struct mcp_request *, const char *denial);
/* Appends the response that fails a call or any other request of the client. */
void mcp_call_add_failure(struct buffer *, const struct mcp_request *, struct json_span id,
			  const char *text);
/* Lets an allowed request's verdict cover the one retry that returns this requestState. */
void mcp_call_await_retry(struct mcp_request *, struct json_span state);

/* These go on with the calls that wait for the channel's own tools/list request. */
void mcp_calls_take_page(struct mcp_channel *, const struct mcp_message *response);
void mcp_calls_stop_waiting(struct mcp_channel *, const char *problem);

#endif
