#include "core/net/keyring.h"

#include <fnmatch.h>

#include "core/util/encoding.h"
#include "core/util/hash.h"
#include "core/util/path.h"

#define PREFIX_WORD_MAX 7
#define PREFIX_WORDS_MAX 3
#define STRONG_LENGTH_MIN 8
#define STRONG_WORD_MIN 12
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

/* Returns the decoded path with a final slash, to free, or NULL if a server could read another. */
static char *plain_path(const char *target)
{
	scoped_buffer path = { 0 };
	scoped_free char *plain = NULL;

	decode_percent(&path, target, strcspn(target, "?"));
	if (*buffer_text(&path) != '/' || strlen(path.data) != path.length ||
	    strpbrk(path.data, "\\;") || path_has_component(path.data, "..") || strchr(target, '#'))
		return NULL;
	/* Some servers decode twice, and the dots or the slashes around them could be what is left.
	 */
	if (strcasestr(path.data, "%2e") || (strchr(path.data, '%') && strstr(path.data, "..")))
		return NULL;
	plain = path_normalise(path.data);
	return xasprintf("%s%s", plain, plain[1] ? "/" : "");
}

/* Adds the target's path from each scope that it is in. It starts with a slash, and ends in none.
 */
static void list_paths_in_scopes(const struct credential *credential, const struct endpoint *server,
				 const char *target, struct strlist *out)
{
	scoped_free char *path = plain_path(target);

	for (size_t i = 0; path && i < credential->scopes.count; i++) {
		const char *scope = credential->scopes.items[i], *slash = strchrnul(scope, '/');
		scoped_free char *host = xstrndup(scope, (size_t)(slash - scope));
		scoped_free char *prefix = plain_path(slash);

		if (prefix && text_starts(path, prefix) &&
		    hosts_match(&(struct strlist){ &host, 1 }, server->host, server->port))
			strlist_adopt(out, path_normalise(path + strlen(prefix) - 1));
	}
}

bool credential_covers(const struct credential *credential, const struct endpoint *server,
		       const char *target)
{
	scoped_strlist paths = { 0 };

	if (!credential->scopes.count)
		return hosts_match(&credential->hosts, server->host, server->port);
	list_paths_in_scopes(credential, server, target, &paths);
	return paths.count;
}

bool credential_is_download(const struct credential *credential, const struct endpoint *server,
			    const char *method, const char *target)
{
	bool is_download = text_equal(method, "GET") || text_equal(method, "HEAD");
	scoped_strlist paths = { 0 };

	list_paths_in_scopes(credential, server, target, &paths);
	for (size_t i = 0; i < paths.count; i++) {
		scoped_free char *request = xasprintf("%s %s", method, paths.items[i]);

		for (size_t j = 0; j < credential->downloads.count; j++) {
			const char *pattern = credential->downloads.items[j];

			if (*pattern != '!')
				is_download |= fnmatch(pattern, request, FNM_PATHNAME) == 0;
			else if (fnmatch(pattern + 1, request, FNM_PATHNAME | FNM_CASEFOLD) == 0)
				return false;
		}
	}
	return is_download;
}

bool token_is_weak(const char *value)
{
	bool is_word = !value[strspn(value, "abcdefghijklmnopqrstuvwxyz")];

	return strlen(value) < (is_word ? STRONG_WORD_MIN : STRONG_LENGTH_MIN);
}

bool credential_is_weak(const struct credential *credential)
{
	return credential->scopes.count && token_is_weak(credential->value);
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
