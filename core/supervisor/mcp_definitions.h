/* Compares the definitions of tools with their pins, and records and alerts on a change. */
#ifndef CORE_SUPERVISOR_MCP_DEFINITIONS_H
#define CORE_SUPERVISOR_MCP_DEFINITIONS_H

#include "core/net/mcp_protocol.h"
#include "core/store/session.h"
#include "core/supervisor/alerts.h"
#include "core/supervisor/mcp_offers.h"
#include "core/supervisor/mcp_pins.h"
#include "core/util/table.h"

/* Set the first four, which are borrowed, and leave the rest zero. */
struct mcp_definitions {
	const struct session *session;
	struct recorder *recorder;
	struct redactor *redactor;
	struct alerts *alerts;
	char *pins;	       /* Their directory, once it has been needed. */
	struct table warnings; /* For each tool, what its prompts warn of. */
	struct table changes;  /* Those that this run has recorded. */
	struct table servers;  /* What each has listed. */
	struct mcp_offers offers;
	size_t listed_bytes, list_events;
};

/* What is known of the tool that a call is for. */
struct tool_check {
	struct digest digest;
	enum pin_state state;
	json_t *shown;	 /* The redacted definition. */
	uint64_t offers; /* The call's prompt shows the offers up to this serial. */
};

void tool_check_free(struct tool_check *);

/* Notes the text of a list of tools, and returns whether there is nothing to learn from it. */
bool mcp_definitions_skip_list(struct mcp_definitions *, const struct mcp_report *,
			       const struct buffer *text);
/* Takes a list of tools, or NULL for one that cannot be read. */
int mcp_definitions_listed(struct mcp_definitions *, const struct mcp_report *, json_t *tools,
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
int mcp_definitions_approve(struct mcp_definitions *, const struct mcp_action *call,
			    const struct tool_check *, const struct decision *, struct error *);

#endif
