#include "core/broker/known_hosts.h"

#include <fnmatch.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>

#include "core/policy/sign_pattern.h"
#include "core/util/encoding.h"

#define BLANKS " \t"
#define HASHED "|1|"
#define NAMES_MAX 16

/* The host patterns of the lines that have the key, and of those that have its authority. */
struct entries {
	struct strlist own, certified;
};

static bool hash_matches(const char *entry, const char *name)
{
	const char *salt_text = entry + strlen(HASHED), *hash_text = strchrnul(salt_text, '|');
	unsigned char digest[SHA_DIGEST_LENGTH];
	scoped_buffer salt = { 0 }, hash = { 0 };

	decode_base64(&salt, salt_text, (size_t)(hash_text - salt_text));
	decode_base64(&hash, hash_text, strlen(hash_text));
	return hash.length == sizeof(digest) &&
	       HMAC(EVP_sha1(), buffer_text(&salt), (int)salt.length, (const unsigned char *)name,
		    strlen(name), digest, NULL) &&
	       memcmp(digest, hash.data, sizeof(digest)) == 0;
}

/* ssh's patterns have only * and ?. Brackets are literal, and enclose a name that has a port. */
static bool pattern_matches(const char *pattern, const char *name)
{
	scoped_free char *glob = xstrdup(pattern);

	text_replace(&glob, "[", "\\[");
	return fnmatch(glob, name, FNM_CASEFOLD) == 0;
}

static bool entry_matches(const char *entry, const char *name)
{
	scoped_strlist patterns = { 0 };
	bool matches = false;

	if (text_starts(entry, HASHED))
		return hash_matches(entry, name);
	strlist_split(&patterns, entry, ",");
	for (size_t i = 0; i < patterns.count; i++) {
		bool is_negated = *patterns.items[i] == '!';

		if (!pattern_matches(patterns.items[i] + is_negated, name))
			continue;
		if (is_negated)
			return false;
		matches = true;
	}
	return matches;
}

static bool any_matches(const struct strlist *entries, const char *name)
{
	for (size_t i = 0; i < entries->count; i++)
		if (entry_matches(entries->items[i], name))
			return true;
	return false;
}

static void list_principals(struct strlist *out, const struct ssh_key *key)
{
	for (struct ssh_bytes rest = key->principals; rest.length;) {
		const struct ssh_bytes name = ssh_take_string(&rest);

		if (name.length && !memchr(name.data, '\0', name.length))
			strlist_adopt(out, xstrndup((const char *)name.data, name.length));
	}
}

static bool is_certified(const struct host_query *query, struct ssh_key *authority)
{
	const struct ssh_key *key = query->key;

	return key->is_certificate && key->role == SSH_HOST_CERTIFICATE &&
	       !key->critical_options.length && key->valid_after <= query->now &&
	       query->now < key->valid_before && ssh_key_parse(authority, key->authority) &&
	       !authority->is_certificate &&
	       ssh_key_verify(authority, key->signed_part, key->signature);
}

static int read_entries(struct entries *entries, const char *text, const struct host_query *query,
			struct error *err)
{
	struct ssh_key authority, listed;
	const bool has_authority = is_certified(query, &authority);
	scoped_strlist lines = { 0 };
	scoped_buffer blob = { 0 };

	strlist_split(&lines, text, "\n");
	for (size_t i = 0; i < lines.count; i++) {
		const char *marker = lines.items[i] + strspn(lines.items[i], BLANKS);
		const char *hosts = marker + (*marker == '@' ? strcspn(marker, BLANKS) : 0);
		size_t length;
		bool is_own, is_authority;

		hosts += strspn(hosts, BLANKS);
		length = strcspn(hosts, BLANKS);
		if (*marker == '#' || !ssh_key_from_text(&blob, hosts + length) ||
		    !ssh_key_parse(&listed, ssh_bytes_of(&blob)))
			continue;
		is_own = ssh_key_equal(&listed, query->key);
		is_authority = has_authority && ssh_key_equal(&listed, &authority);
		if (text_starts(marker, "@revoked") && (is_own || is_authority))
			return error_set(err, "your known_hosts has revoked the server's host key");
		if (text_starts(marker, "@cert-authority") && is_authority)
			strlist_adopt(&entries->certified, xstrndup(hosts, length));
		else if (*marker != '@' && is_own)
			strlist_adopt(&entries->own, xstrndup(hosts, length));
	}
	return 0;
}

/* Adds the server if an entry has it. `principals` is NULL if the key is certified for any host. */
static bool confirm(struct strlist *names, struct endpoint server, const struct entries *entries,
		    const struct strlist *principals)
{
	scoped_free char *spelled =
		server.port ? xasprintf("[%s]:%d", server.host, server.port) : xstrdup(server.host);
	scoped_free char *name = endpoint_text(&server);
	bool is_principal = !principals;

	for (size_t i = 0; principals && i < principals->count; i++)
		is_principal |= pattern_matches(principals->items[i], server.host);
	if (!any_matches(&entries->own, spelled) &&
	    !(is_principal && any_matches(&entries->certified, spelled)))
		return false;
	if (names->count < NAMES_MAX)
		strlist_add_once(names, name);
	return true;
}

/* As ssh does, this tries a name without its port if no entry has the port. */
static void confirm_all(struct strlist *names, const struct strlist *guesses,
			const struct entries *entries, const struct strlist *principals)
{
	for (size_t i = 0; i < guesses->count; i++) {
		struct endpoint server = { 0 };
		struct error ignored;

		if (endpoint_parse(&server, guesses->items[i], false, &ignored) < 0)
			continue;
		server.port = server.port == SSH_PORT ? 0 : server.port;
		if (confirm(names, server, entries, principals) || !server.port)
			continue;
		server.port = 0;
		confirm(names, server, entries, principals);
	}
}

static void add_spelled_names(struct strlist *guesses, const struct strlist *entries)
{
	for (size_t i = 0; i < entries->count; i++) {
		scoped_strlist patterns = { 0 };

		strlist_split(&patterns, entries->items[i], ",");
		for (size_t j = 0; j < patterns.count; j++) {
			/* Only an IPv6 address keeps its brackets in a profile. */
			if (strchr(patterns.items[j], ':') == strrchr(patterns.items[j], ':')) {
				text_replace(&patterns.items[j], "[", "");
				text_replace(&patterns.items[j], "]", "");
			}
			strlist_add(guesses, patterns.items[j]);
		}
	}
}

int known_hosts_find(struct strlist *names, const char *text, const struct host_query *query,
		     struct error *err)
{
	scoped_strlist guesses = { 0 }, principals = { 0 };
	struct entries entries = { 0 };
	int result = read_entries(&entries, text, query, err);

	list_principals(&principals, query->key);
	strlist_extend(&guesses, query->guesses);
	add_spelled_names(&guesses, &entries.own);
	add_spelled_names(&guesses, &entries.certified);
	if (entries.certified.count)
		strlist_extend(&guesses, &principals);
	if (result == 0)
		confirm_all(names, &guesses, &entries,
			    query->key->principals.length ? &principals : NULL);
	strlist_free(&entries.own);
	strlist_free(&entries.certified);
	return result;
}
