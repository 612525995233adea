/* The part of an MCP message that may be stored: bounded, redacted and without NULs. */
#ifndef CORE_SUPERVISOR_MCP_EXCERPT_H
#define CORE_SUPERVISOR_MCP_EXCERPT_H

#include "core/net/mcp_protocol.h"
#include "core/secrets/redact.h"

#define MCP_VALUE_BYTES 224 /* What jansson needs for an empty object, its largest value. */
#define MCP_WITHHELD_WARNING "a value that has an encoded secret is withheld"

/* Returns a copy of about `bytes` at most, and sets *is_short if something was left out. */
json_t *mcp_excerpt(struct redactor *, const json_t *, size_t bytes, bool *is_short);
/* The same, with "(withheld)" in place of the strings that the question names. */
json_t *mcp_excerpt_withholding(struct redactor *, const json_t *,
				const struct mcp_report *question, size_t bytes, bool *is_short);

/* The memory that a JSON text may take once it is parsed. */
size_t mcp_parsed_bytes(const char *text, size_t length);

#endif
