/* Describes the events of MCP servers in one line. The text still has to be escaped. */
#ifndef CORE_EVENT_DESCRIBE_MCP_H
#define CORE_EVENT_DESCRIBE_MCP_H

#include "core/event/event.h"

/* Appends a value as JSON. `flags` are jansson's. */
void mcp_add_json(struct buffer *, const json_t *value, size_t flags);
/*
 * Appends the arguments as JSON, with at most `part_max` bytes of each name and value, so that a
 * long one cannot hide the next.
 */
void mcp_add_arguments(struct buffer *, const struct mcp_action *, size_t part_max);
/* Appends what differs between two definitions of a tool: "description and input schema". */
void mcp_add_changed_parts(struct buffer *, const json_t *pinned, const json_t *definition);
void mcp_add_outcome(struct buffer *, const struct mcp_result_event *); /* "failed after 3 ms". */
void mcp_describe(struct buffer *, const struct journal_event *);	/* For the `mcp_` events. */

#endif
