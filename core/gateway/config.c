#include "core/gateway/config.h"

#include <ctype.h>

#include "core/base/encoding.h"
#include "core/base/hash.h"

#define PREFIX_WORD_MAX 7
#define PREFIX_WORDS_MAX 3

void config_set_credential(struct gateway_config *config, size_t index, const char *value)
{
	struct credential *credential = &config->credentials[index];

	free(credential->previous);
	credential->previous = credential->value;
	credential->value = xstrdup(value);
	values_add(&config->values, credential->source->name, value, false);
}

/* "sk-ant-api03-" or "ghp_": what says whose key it is, and is the same in all of them. */
static size_t prefix_length(const char *value)
{
	static const char *const known[] = { "AKIA", "ASIA", "AIza", "eyJ" };
	size_t length = 0;

	for (size_t i = 0; i < ARRAY_SIZE(known); i++)
		if (text_starts(value, known[i]))
			return strlen(known[i]);
	for (int words = 0; words < PREFIX_WORDS_MAX; words++) {
		size_t letters = strspn(value + length, "abcdefghijklmnopqrstuvwxyz");
		size_t word = letters + strspn(value + length + letters, "0123456789");

		if (letters < 2 || word > PREFIX_WORD_MAX ||
		    (value[length + word] != '-' && value[length + word] != '_') ||
		    length + word >= strlen(value) / 3)
			break;
		length += word + 1;
	}
	return length;
}

char *credential_placeholder(const char *value)
{
	static const char *const alphabets[] = {
		"0123456789abcdef",
		"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ",
		"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz",
	};
	char *placeholder = xstrdup(value), *rest = placeholder + prefix_length(value);
	bool is_hex = !rest[strspn(rest, "0123456789abcdef-")];
	const char *alphabet = alphabets[is_hex ? 0 : !rest[strspn(rest, alphabets[1])] ? 1 : 2];

	for (; *rest; rest++) {
		char digits[9];

		hash_random(digits, 8);
		if (*rest != '.' && !(is_hex && *rest == '-'))
			*rest = alphabet[strtoul(digits, NULL, 16) % strlen(alphabet)];
	}
	return placeholder;
}
