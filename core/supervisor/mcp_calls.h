/* Takes the MCP filter's reports: decides each request, and records it and what comes of it. */
#ifndef CORE_SUPERVISOR_MCP_CALLS_H
#define CORE_SUPERVISOR_MCP_CALLS_H

#include "core/supervisor/alerts.h"
#include "core/supervisor/approvals.h"
#include "core/supervisor/gateway_process.h"

struct mcp_calls;

/* The module borrows all of these. */
struct mcp_calls_spec {
	const struct session *session;
	const struct gateway *gateway;
	struct approvals *approvals;
	struct recorder *recorder;
	struct redactor *redactor;
	struct alerts *alerts;
	const struct strlist *environment; /* The jail's. */
};

struct mcp_calls *mcp_calls_new(struct mcp_calls_spec);
/* Takes a REPORT_MCP. `origin` is its connection's action, or NULL for a stdio server. */
void mcp_calls_handle(struct mcp_calls *, const struct gateway_report *,
		      const struct action *origin);
void mcp_calls_close_all(struct mcp_calls *); /* Call it once the gateway is gone. */

#endif
