#include "core/util/hash.h"

/* EVP would read OpenSSL's configuration and load providers on every start. */
#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/sha.h>
#include <stdint.h>
#include <string.h>
#include <sys/random.h>

#include "core/util/memory.h"

struct hasher {
	SHA256_CTX state;
};

static void to_hex(char *out, const unsigned char *bytes, size_t digits)
{
	for (size_t i = 0; i < digits; i++)
		out[i] = "0123456789abcdef"[bytes[i / 2] >> (i % 2 ? 0 : 4) & 15];
	out[digits] = '\0';
}

struct hasher *hasher_new(void)
{
	struct hasher *hasher = xcalloc(1, sizeof(*hasher));

	SHA256_Init(&hasher->state);
	return hasher;
}

void hasher_add(struct hasher *hasher, const void *data, size_t length)
{
	SHA256_Update(&hasher->state, data, length);
}

void hasher_add_field(struct hasher *hasher, const void *data, size_t length)
{
	const uint64_t prefix = htobe64(length);

	hasher_add(hasher, &prefix, sizeof(prefix));
	hasher_add(hasher, data, length);
}

void hasher_add_text(struct hasher *hasher, const char *text)
{
	hasher_add_field(hasher, text, text ? strlen(text) : 0);
}

struct digest hasher_finish(struct hasher *hasher)
{
	unsigned char bytes[SHA256_DIGEST_LENGTH] = { 0 };
	struct digest digest = { 0 };

	SHA256_Final(bytes, &hasher->state);
	free(hasher);
	to_hex(digest.hex, bytes, HASH_LENGTH);
	return digest;
}

struct digest hash_bytes(const void *data, size_t length)
{
	struct hasher *hasher = hasher_new();

	hasher_add(hasher, data, length);
	return hasher_finish(hasher);
}

bool hash_is_digest(const char *text)
{
	return strspn(text, "0123456789abcdef") == HASH_LENGTH && !text[HASH_LENGTH];
}

void hash_random(char *out, size_t length)
{
	unsigned char bytes[HASH_LENGTH / 2];

	if (getrandom(bytes, sizeof(bytes), 0) != sizeof(bytes))
		abort();
	to_hex(out, bytes, MIN(length, HASH_LENGTH));
}
