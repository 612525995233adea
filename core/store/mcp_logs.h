/* The files in a session's directory that hold what its MCP verdicts depend on. */
#ifndef CORE_STORE_MCP_LOGS_H
#define CORE_STORE_MCP_LOGS_H

#define MCP_OFFERS_LOG "mcp-offers.jsonl"
#define MCP_QUOTAS_LOG "mcp-calls.jsonl"

#endif
