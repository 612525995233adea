#include "core/setup/server_fields.h"

enum server_field server_role_of(const struct policy *policy, const char *key)
{
	policy_foreach(entry, policy, KEY_SERVER_FIELDS)
		if (text_equal(entry->text, key))
			return (enum server_field)entry->number;
	return SERVER_OTHER;
}

json_t *server_field(const struct policy *policy, json_t *entry, enum server_field role)
{
	const char *key;
	json_t *value;

	json_object_foreach(entry, key, value) {
		if (server_role_of(policy, key) == role)
			return value;
	}
	return NULL;
}
