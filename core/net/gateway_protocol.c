#include "core/net/gateway_protocol.h"

#include <arpa/nameser.h>

SCHEMA_DEFINE(gateway_config, GATEWAY_CONFIG_FIELDS)
SCHEMA_DEFINE(gateway_secrets, GATEWAY_SECRETS_FIELDS)

const char *lookup_type_name(unsigned int type)
{
	return type == ns_t_srv ? "SRV" : type == ns_t_txt ? "TXT" : type == ns_t_mx ? "MX" : NULL;
}
