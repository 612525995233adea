#include "core/sandbox/namespace/init_protocol.h"

SCHEMA_DEFINE(init_spec, INIT_SPEC_FIELDS)
SCHEMA_DEFINE(init_command, INIT_COMMAND_FIELDS)
