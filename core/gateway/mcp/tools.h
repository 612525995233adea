/* The tools that a server has listed, and the check of a call's arguments against one. */
#ifndef CORE_GATEWAY_MCP_TOOLS_H
#define CORE_GATEWAY_MCP_TOOLS_H

#include "core/gateway/mcp/json_scan.h"
#include "core/util/hash.h"
#include "core/util/table.h"

struct mcp_tool {
	char *definition;     /* As JSON with sorted keys, or NULL if it is too long. */
	struct digest digest; /* Of that JSON. */
	uint64_t listing;     /* The last listing that had it. */
	bool is_ambiguous;    /* That listing had two different tools of this name. */

	/* The first call sets `input_schema`, and `schema` or else why it cannot be checked. */
	json_t *input_schema;
	struct jsonschema *schema;
	char *uncheckable;
};

/* Zero is an empty set. */
struct mcp_tools {
	struct table by_name;
	size_t bytes;
	uint64_t listing;     /* It counts the listings, each of which may have several pages. */
	uint64_t stale_until; /* The server has changed its tools since this listing. */
};

/* Adds a tool to the current listing. It may free any other tool. */
void mcp_tools_add(struct mcp_tools *, const char *name, const json_t *definition);
/* Returns NULL if the tool is unknown, or if it is stale and that is not accepted. */
struct mcp_tool *mcp_tools_find(const struct mcp_tools *, const char *name, bool accepts_stale);
/* Returns the name of a tool that differs from this one only in case, or NULL. */
const char *mcp_tools_find_similar(const struct mcp_tools *, struct json_span name);
void mcp_tools_free(struct mcp_tools *);

/*
 * Fails if the call must not be forwarded. `arguments` is the loaded form of `text`. For an unknown
 * tool, which is NULL, only the names of the arguments are checked.
 */
int mcp_tool_check(struct mcp_tool *, struct json_span text, const json_t *arguments,
		   struct error *);

#endif
