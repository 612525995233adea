/* Turns an MCP server's entry in a settings file into an item of the list in mcp_servers.h. */
#ifndef CORE_SETUP_SERVER_ENTRY_H
#define CORE_SETUP_SERVER_ENTRY_H

#include "core/net/mcp_servers.h"
#include "core/setup/assistant_config.h"
#include "core/setup/helper_protocol.h"

struct server_entry {
	struct config *config; /* For its policy, workspace and scanner. */
	const struct helper_populate *jail;
	const char *file, *key;
	enum mcp_server_origin origin;
	bool is_added;
	json_t *value;
};

/* Adds the server unless the list has it. A notice says if its name had to be changed. */
void server_entry_add(const struct server_entry *, struct mcp_server_list *,
		      struct strlist *notices);
/* The value of a variable in a list of NAME=VALUE that ends with NULL, or NULL. */
const char *server_entry_variable(char *const *environment, const char *name);

#endif
