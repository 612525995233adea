/* The part of an MCP message that may be stored: bounded, redacted and without NULs. */
#ifndef CORE_SUPERVISOR_MCP_EXCERPT_H
#define CORE_SUPERVISOR_MCP_EXCERPT_H

#include "core/secrets/redact.h"

/* Returns a copy of about `bytes` at most, and sets *is_short if something was left out. */
json_t *mcp_excerpt(struct redactor *, const json_t *, size_t bytes, bool *is_short);

#endif
