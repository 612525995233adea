/* The fields of an MCP server's entry, by the roles that `assistant.server_fields` gives them. */
#ifndef CORE_SETUP_SERVER_FIELDS_H
#define CORE_SETUP_SERVER_FIELDS_H

#include "core/policy/policy.h"

enum server_field server_role_of(const struct policy *, const char *key);
/* The entry's first field in that role, or NULL. */
json_t *server_field(const struct policy *, json_t *entry, enum server_field role);

#endif
