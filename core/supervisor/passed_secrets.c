#include "core/supervisor/passed_secrets.h"

#include "core/util/hash.h"

bool passed_secrets_have(const struct strlist *environment, struct redactor *redactor,
			 const char *name, const char *hash)
{
	scoped(known_values_free) struct known_values passed = { 0 };

	if (text_starts(name, DECOY_NAME_START))
		return false;
	known_values_add_environment(&passed, environment->items);
	for (size_t i = 0; i < passed.count; i++) {
		const char *value = passed.items[i].value;

		if (text_equal(hash_bytes(value, strlen(value)).hex, hash))
			return !redact_is_token(redactor, value);
	}
	return false;
}
