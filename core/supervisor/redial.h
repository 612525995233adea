/* Replaces a connection that a server has closed while an MCP call waited for its verdict. */
#ifndef CORE_SUPERVISOR_REDIAL_H
#define CORE_SUPERVISOR_REDIAL_H

#include "core/sandbox/sandbox.h"
#include "core/supervisor/gateway_process.h"
#include "core/supervisor/logins.h"

/* Answers a REPORT_REDIAL. It goes only to the address that the connection was allowed to reach. */
void redial_answer(struct gateway *, struct sandbox *, const struct upstream_route *,
		   const struct gateway_report *);

#endif
