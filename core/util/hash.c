#include "core/util/hash.h"

#include <stdint.h>
#include <string.h>
#include <sys/random.h>

#include "core/util/memory.h"
#include "core/util/nettle.h"

struct hasher {
	struct sha256_ctx state;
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

	sha256_init(&hasher->state);
	return hasher;
}

void hasher_add(struct hasher *hasher, const void *data, size_t length)
{
	if (length)
		sha256_update(&hasher->state, length, data);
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
	unsigned char bytes[SHA256_DIGEST_SIZE] = { 0 };
	struct digest digest = { 0 };

	NETTLE_FINISH(sha256_digest, &hasher->state, bytes);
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
