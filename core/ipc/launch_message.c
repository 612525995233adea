#include "core/ipc/launch_message.h"

const char *const setup_mode_names[] = { "auto", "again", "skip", NULL };
const char *const ask_names[] = { "deny", "allow", "wait", NULL };
const char *const solo_names[] = { "profile", "on", "off", "before", NULL };

SCHEMA_DEFINE(launch, LAUNCH_FIELDS)
