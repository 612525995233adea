/* Compares the definitions of tools with their pins, and records and alerts on a change. */
#ifndef CORE_SUPERVISOR_MCP_DEFINITIONS_H
#define CORE_SUPERVISOR_MCP_DEFINITIONS_H

#include "core/supervisor/alerts.h"
#include "core/supervisor/mcp_pins.h"
#include "core/util/table.h"

/* Set the first four, which are borrowed, and leave the rest zero. */
struct mcp_definitions {
	const char *workspace;
	struct recorder *recorder;
	struct redactor *redactor;
	struct alerts *alerts;
	char *pins;	       /* Their directory, once it has been needed. */
	struct table warnings; /* For each tool, what its prompts warn of. */
	struct table changes;  /* Those that this run has recorded. */
};

/* What is known of the tool that a call is for. */
struct tool_check {
	struct digest digest;
	enum pin_state state;
};

/* Takes a server's list of tools. */
int mcp_definitions_listed(struct mcp_definitions *, const char *server, json_t *tools,
			   struct error *);
/* Notes what a scan has found in a tool's definition, or why its schema cannot be checked. */
void mcp_definitions_warn(struct mcp_definitions *, const char *server, const char *tool,
			  const char *warning);
/* Sets the call's `definition`, `pinned`, `warning` and `read_only`. */
int mcp_definitions_check(struct mcp_definitions *, struct mcp_action *call, json_t *definition,
			  struct tool_check *out, struct error *);
/* Clears the call's `pinned` if its definition has been approved since it was checked. */
void mcp_definitions_refresh(const struct mcp_definitions *, struct mcp_action *call,
			     struct tool_check *);
/* Pins the definition for an allowed call. On failure the call must be denied. */
int mcp_definitions_approve(const struct mcp_definitions *, const struct mcp_action *call,
			    const struct tool_check *, const struct decision *, struct error *);

#endif
