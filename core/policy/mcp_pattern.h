/*
 * The pattern of an MCP rule: "SERVER/TOOL", "read SERVER/URI", "sampling SERVER" or "input
 * SERVER", with conditions on the arguments. A saved answer ends with " #" and the start of the
 * server's identity. If a rule asked, ":" and the start of that rule's key follow.
 *
 * Servers read a value in different ways. So a pattern that `restricts` matches if any reading of
 * any part of a value does, and one that allows only if all of the value plainly does.
 */
#ifndef CORE_POLICY_MCP_PATTERN_H
#define CORE_POLICY_MCP_PATTERN_H

#include "core/event/action.h"
#include "core/util/yaml.h"

/* What a path in an argument may be relative to. Both are NULL if they are not known. */
struct mcp_places {
	char *workspace, *home;
};

struct mcp_pattern {
	enum mcp_operation operation;
	char *server, *subject; /* Globs. The subject is a tool or a URI, or NULL. */
	char *identity;		/* Or NULL. */
	char *answered;	   /* The start of the key of the ask rule that it overrides, or NULL. */
	json_t *arguments; /* An object of globs, or NULL. */
	bool has_quota;
	uint64_t max_calls;
	struct mcp_places places;
};

int mcp_pattern_parse(struct mcp_pattern **out, const char *text, struct error *); /* Sets *out. */
/* Reads `arguments` and `max_calls` from a rule in a profile. */
int mcp_pattern_read(struct mcp_pattern *, const struct node *rule, enum verdict, struct error *);
void mcp_pattern_to_json(const struct mcp_pattern *, json_t *rule); /* Those two keys. */
void mcp_pattern_add_conditions(struct buffer *,
				const struct mcp_pattern *); /* The same as text. */
void mcp_pattern_free(struct mcp_pattern *);		     /* Accepts NULL. */

/* Reads a request that is written as a pattern, with any JSON arguments after it. */
int mcp_pattern_read_action(struct action *, const char *text, struct error *);

bool mcp_pattern_matches(const struct mcp_pattern *, const struct mcp_action *, bool restricts);

/* Appends the pattern for the action's tool or resource, or else for all those of its server. */
void mcp_pattern_add(struct buffer *, const struct mcp_action *, bool whole_server);
size_t mcp_pattern_unbound_length(const char *pattern); /* Without the server's identity. */
/* Returns a copy for only the action's server. `answered` is the key of an ask rule, or NULL. */
char *mcp_pattern_bind(const char *pattern, const struct mcp_action *, const char *answered);

#endif
