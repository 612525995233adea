/* Takes in the answers to tools/list, and sends that request when a called tool is unknown. */
#ifndef CORE_GATEWAY_MCP_LISTING_H
#define CORE_GATEWAY_MCP_LISTING_H

#include "core/gateway/mcp/filter_state.h"

enum mcp_asker { ASKED_BY_CLIENT, ASKED_BY_FILTER, ASKED_BY_NOBODY };

/*
 * Scans and reports one page's array of tools, and stores it unless nobody asked for it. The error
 * completes "the message ...".
 */
int mcp_listing_take(struct mcp_channel *, struct json_span tools, enum mcp_asker,
		     bool is_next_page, struct error *);

/* Asks for a page on the channel of a held call. `on_timeout` gets the channel. */
void mcp_listing_fetch(struct mcp_request *call, struct json_span cursor,
		       event_callback_fn on_timeout);
void mcp_listing_stop(struct mcp_channel *);

/* Whether the id is of the kind that the filter's own requests have. */
bool mcp_listing_owns_id(const struct mcp_filter *, struct json_span id);
/* Returns the channel that still waits for the response with this id, or NULL. */
struct mcp_channel *mcp_listing_find_fetch(const struct mcp_filter *, struct json_span id);

#endif
