#include "core/net/gateway_protocol.h"
#include "core/ipc/payload.h"

SCHEMA_DEFINE(gateway_config, GATEWAY_CONFIG_FIELDS)
SCHEMA_DEFINE(secret_value, SECRET_VALUE_FIELDS)
SCHEMA_DEFINE(gateway_secrets, GATEWAY_SECRETS_FIELDS)

int gateway_secrets_write(const struct keyring *keyring, const struct known_values *values,
			  size_t first)
{
	scoped_free struct secret_value *items = xcalloc(values->count - first + 1, sizeof(*items));

	for (size_t i = first; i < values->count; i++) {
		const struct known_value *known = &values->items[i];

		items[i - first] =
			(struct secret_value){ known->name, known->value, known->is_placeholder,
					       known->is_tracked };
	}
	return payload_write(
		gateway_secrets_schema(),
		&(struct gateway_secrets){ *keyring, { items, values->count - first } });
}

int gateway_secrets_read(int file, struct keyring *keyring, struct known_values *values)
{
	struct gateway_secrets secrets;

	if (payload_read(gateway_secrets_schema(), &secrets, file) < 0)
		return -1;
	for (size_t i = 0; i < secrets.values.count; i++) {
		const struct secret_value *item = &secrets.values.items[i];

		known_values_add(values, item->name, item->value, item->is_placeholder);
		values->items[values->count - 1].is_tracked = item->is_tracked;
	}
	keyring_free(keyring);
	schema_copy(keyring_schema(), keyring, &secrets.keyring);
	schema_free(gateway_secrets_schema(), &secrets);
	return 0;
}
