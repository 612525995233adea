#include "core/net/gateway_protocol.h"
#include "core/ipc/payload.h"

SCHEMA_DEFINE(gateway_config, GATEWAY_CONFIG_FIELDS)
SCHEMA_DEFINE(gateway_secrets, GATEWAY_SECRETS_FIELDS)

int gateway_secrets_write(const struct keyring *keyring, const struct known_values *values,
			  size_t first)
{
	return payload_write(
		gateway_secrets_schema(),
		&(struct gateway_secrets){ *keyring, known_values_from(values, first) });
}

int gateway_secrets_read(int file, struct keyring *keyring, struct known_values *values)
{
	struct gateway_secrets secrets;

	if (payload_read(gateway_secrets_schema(), &secrets, file) < 0)
		return -1;
	known_values_extend(values, &secrets.values, 0);
	keyring_free(keyring);
	schema_copy(keyring_schema(), keyring, &secrets.keyring);
	schema_free(gateway_secrets_schema(), &secrets);
	return 0;
}
