#include "core/secrets/decoy.h"

#include "core/util/encoding.h"
#include "core/util/hash.h"

#define LENGTH_MAX 256

static const char *const alphabets[][2] = {
	{ "${upper:", "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567" },
	{ "${alnum:", "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789" },
	{ "${hex:", "0123456789abcdef" },
};

static void add_random(struct buffer *out, const char *alphabet, size_t length, const char *name,
		       const char *seed)
{
	for (size_t done = 0; done < length;) {
		scoped_free char *source = xasprintf("%s %s %zu", seed, name, out->length);
		const struct digest digest = hash_bytes(source, strlen(source));

		for (size_t i = 0; i < HASH_LENGTH && done < length; i += 2, done++)
			buffer_add_byte(out, alphabet[(size_t)(hex_digit(digest.hex[i]) * 16 +
							       hex_digit(digest.hex[i + 1])) %
						      strlen(alphabet)]);
	}
}

void decoy_fill(struct buffer *out, struct known_values *values, const char *name,
		const char *template, const char *seed)
{
	scoped_free char *label = xasprintf(DECOY_NAME_START "%.100s", name);

	while (*template) {
		size_t kind = 0, start = out->length, length = 0;
		char *end = NULL;

		while (kind < ARRAY_SIZE(alphabets) && !text_starts(template, alphabets[kind][0]))
			kind++;
		if (kind < ARRAY_SIZE(alphabets))
			length = strtoul(template + strlen(alphabets[kind][0]), &end, 10);
		if (!end || *end != '}' || length > LENGTH_MAX) {
			buffer_add_byte(out, *template ++);
			continue;
		}
		add_random(out, alphabets[kind][1], length, name, seed);
		if (length >= 2 * (size_t)VALUE_LENGTH_MIN)
			known_values_add(values, label, out->data + start, false);
		template = end + 1;
	}
}
