#include "core/net/keyring.h"

#include "core/util/hash.h"

#define PREFIX_WORD_MAX 7
#define PREFIX_WORDS_MAX 3
#define COINCIDENCE_LENGTH 8

SCHEMA_DEFINE(credential, CREDENTIAL_FIELDS)
SCHEMA_DEFINE(keyring, KEYRING_FIELDS)

void keyring_free(struct keyring *keyring)
{
	schema_free(keyring_schema(), keyring);
}

const struct credential *keyring_find(const struct keyring *keyring, const char *name)
{
	for (size_t i = 0; i < keyring->credentials.count; i++)
		if (text_equal(keyring->credentials.items[i].name, name))
			return &keyring->credentials.items[i];
	return NULL;
}

bool credentials_have_host(const struct credential_list *list, const char *host, int port)
{
	for (size_t i = 0; i < list->count; i++)
		if (hosts_match(&list->items[i].hosts, host, port))
			return true;
	return false;
}

/* A prefix such as "sk-ant-api03-" or "ghp_" names the provider, and is in all its keys. */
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

static const char *const alphabets[] = {
	"0123456789abcdef",
	"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ",
	"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz",
};

static const char *alphabet_of(const char *rest)
{
	return alphabets[!rest[strspn(rest, "0123456789abcdef-")] ? 0
			 : !rest[strspn(rest, alphabets[1])]	  ? 1
								  : 2];
}

static bool is_separator(char character, const char *alphabet)
{
	return character == '.' || (character == '-' && alphabet == alphabets[0]);
}

char *credential_placeholder(const char *value)
{
	char *placeholder = xstrdup(value), *rest = placeholder + prefix_length(value);
	const char *alphabet = alphabet_of(rest);

	for (; *rest; rest++) {
		char digits[9];

		hash_random(digits, 8);
		if (!is_separator(*rest, alphabet))
			*rest = alphabet[strtoul(digits, NULL, 16) % strlen(alphabet)];
	}
	return placeholder;
}

/* Two real keys of one provider often share a marker, which random characters do not. */
bool credential_could_be_placeholder(const char *text, const char *value)
{
	size_t at = prefix_length(value), same = 0;
	const char *alphabet = alphabet_of(value + at);

	if (strlen(text) != strlen(value) || strncmp(text, value, at) != 0)
		return false;
	for (; value[at] && same < COINCIDENCE_LENGTH; at++) {
		if (is_separator(value[at], alphabet) ? text[at] != value[at]
						      : !strchr(alphabet, text[at]))
			return false;
		same = text[at] == value[at] ? same + 1 : 0;
	}
	return same < COINCIDENCE_LENGTH;
}
