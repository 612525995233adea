#include "core/net/gateway_protocol.h"

SCHEMA_DEFINE(gateway_config, GATEWAY_CONFIG_FIELDS)
SCHEMA_DEFINE(gateway_secrets, GATEWAY_SECRETS_FIELDS)
