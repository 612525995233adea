#include "core/ipc/launch_message.h"

const char *const ask_names[] = { "deny", "allow", "wait", NULL };

SCHEMA_DEFINE(launch, LAUNCH_FIELDS)
