/* Brings in the MCP servers of the assistant's settings: their programs, hosts and secrets. */
#ifndef CORE_SETUP_ASSISTANT_SERVERS_H
#define CORE_SETUP_ASSISTANT_SERVERS_H

#include "core/setup/assistant_scripts.h"

/* Adds the keys of a profile to `layer`. It edits the settings that the jail gets copies of. */
void servers_carry(struct config *, struct script_finder *, json_t *layer,
		   struct gateway_keys *credentials);

#endif
