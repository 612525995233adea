/*
 * Finds the MCP messages among the requests to a server's host, and holds each until the filter
 * has judged it. That follows the verdicts on the request itself and on its secrets, so the filter
 * sees the body with its masks, as the server will.
 */
#ifndef CORE_GATEWAY_MCP_HTTP_REQUEST_H
#define CORE_GATEWAY_MCP_HTTP_REQUEST_H

#include "core/gateway/exchange_state.h"

/* These two may end the exchange. */
void mcp_http_request_start(struct exchange *); /* Call it with the head. */
/* Looks at the unscanned body, and clears `is_collecting` once it knows enough. */
void mcp_http_request_collect(struct exchange *);
/* Call it when the head is due. Returns false if the request is to be sent as any other. */
bool mcp_http_request_hold(struct exchange *);
bool mcp_http_request_step(
	struct exchange *); /* For PHASE_HELD. Returns whether it made progress. */
/* Returns whether a WebSocket's unscanned message may go on. It may end the exchange. */
bool mcp_http_request_check_frames(struct exchange *, bool is_whole);

#endif
