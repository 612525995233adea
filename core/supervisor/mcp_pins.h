/*
 * The definitions of the tools that were approved in a workspace. Each is a file of its own that is
 * replaced atomically, and read at each use, so concurrent sessions share them without a lock.
 */
#ifndef CORE_SUPERVISOR_MCP_PINS_H
#define CORE_SUPERVISOR_MCP_PINS_H

#include "core/util/hash.h"
#include "core/util/json.h"

enum pin_state { PIN_DIFFERS, PIN_MISSING, PIN_SAME };

/* The directory of the pins, which need not exist. The caller frees it. */
char *mcp_pins_path(const char *workspace, struct error *);

/* Removes the members that are not pinned, and returns the hash of the rest in any order of keys.
 */
struct digest mcp_pins_reduce(json_t *definition);
/*
 * For PIN_DIFFERS, sets *pinned to the pinned definition, to release. A pin that cannot be read
 * differs, and has an empty definition.
 */
enum pin_state mcp_pins_compare(const char *pins, const char *server, const char *tool,
				const struct digest *, json_t **pinned);
/* `shown` is the redacted definition. It fails if the workspace has too many pins. */
int mcp_pins_save(const char *pins, const char *server, const char *tool, const struct digest *,
		  const json_t *shown, struct error *);

#endif
