/* SHA-256, as lower-case hex. */
#ifndef CORE_UTIL_HASH_H
#define CORE_UTIL_HASH_H

#include <stdbool.h>
#include <stddef.h>

#define HASH_LENGTH 64

struct digest {
	char hex[HASH_LENGTH + 1];
};

struct hasher;

struct hasher *hasher_new(void);
void hasher_add(struct hasher *, const void *data, size_t length);
/* Adds a length prefix, so that different lists of fields have different hashes. */
void hasher_add_field(struct hasher *, const void *data, size_t length);
void hasher_add_text(struct hasher *, const char *text); /* As a field. NULL is empty. */
struct digest hasher_finish(struct hasher *);		 /* Frees the hasher. */
struct digest hash_bytes(const void *data, size_t length);
bool hash_is_digest(const char *text);
/* Fills out with `length` random hex digits, at most HASH_LENGTH, and a NUL. */
void hash_random(char *out, size_t length);

#endif
