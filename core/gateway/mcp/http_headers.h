/* Checks the headers that repeat a part of a message, on which a server may act in its place. */
#ifndef CORE_GATEWAY_MCP_HTTP_HEADERS_H
#define CORE_GATEWAY_MCP_HTTP_HEADERS_H

#include "core/gateway/http.h"
#include "core/util/json.h"

bool mcp_headers_are_used(const struct http_message *);
/*
 * Returns the name of a header that disagrees with the message, or NULL. `schema` is the tool's
 * input schema, or NULL. It says which argument each header repeats.
 */
const char *mcp_headers_find_wrong(const struct http_message *, const json_t *message,
				   const json_t *schema);
void mcp_headers_remove(struct http_message *);

#endif
