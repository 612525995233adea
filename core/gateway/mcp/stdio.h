/* MCP's stdio transport: passes lines between a client and a server in the jail, through a filter.
 */
#ifndef CORE_GATEWAY_MCP_STDIO_H
#define CORE_GATEWAY_MCP_STDIO_H

#include "core/gateway/service.h"

/* Handles an ORDER_MCP_STDIO, and takes the descriptors. It reports REPORT_CLOSED at the end. */
void mcp_stdio_start(struct service *, const struct gateway_order *, int fds[4]);

#endif
