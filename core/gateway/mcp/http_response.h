/* Passes an MCP server's responses through the filter: JSON whole, and streams event by event. */
#ifndef CORE_GATEWAY_MCP_HTTP_RESPONSE_H
#define CORE_GATEWAY_MCP_HTTP_RESPONSE_H

#include "core/gateway/exchange_state.h"

/* Call it with each head. Returns whether it has taken over the response, head and all. */
bool mcp_http_response_start(struct exchange *);
/* Returns whether it made progress. It sets *is_over once the client has the whole response. */
bool mcp_http_response_step(struct exchange *, bool *is_over);
bool mcp_http_response_step_fetch(
	struct exchange *); /* Reads the response to the filter's request. */
/* Answers the client in the server's place. */
void mcp_http_response_send_own(struct exchange *, int status, const struct buffer *message);

#endif
