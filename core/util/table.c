#include "core/util/table.h"

#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>

static uint64_t seed;

/* The jail chooses many keys, so the hash has a random seed to prevent hash flooding. */
__attribute__((constructor)) static void choose_seed(void)
{
	uint64_t halves[2];

	/* libc takes its stack canary from one half and a second secret from the other. */
	memcpy(halves, (const void *)getauxval(AT_RANDOM), sizeof(halves));
	seed = halves[0] ^ halves[1];
}

static uint64_t hash_key(const char *key)
{
	uint64_t hash = seed;

	for (; *key; key++) {
		hash = (hash ^ (unsigned char)*key) * 0x9e3779b97f4a7c15;
		hash ^= hash >> 32;
	}
	return hash;
}

static struct table_entry **find(const struct table *table, const char *key, uint64_t hash)
{
	struct table_entry **link = &table->buckets[hash & (table->size - 1)];

	while (*link && ((*link)->hash != hash || strcmp((*link)->key, key) != 0))
		link = &(*link)->next;
	return link;
}

static void grow(struct table *table)
{
	size_t size = table->size ? table->size * 2 : 16;
	struct table_entry **buckets = xcalloc(size, sizeof(struct table_entry *));

	for (struct table_entry *entry = table_next(table, NULL), *next; entry; entry = next) {
		next = table_next(table, entry);
		entry->next = buckets[entry->hash & (size - 1)];
		buckets[entry->hash & (size - 1)] = entry;
	}
	free(table->buckets);
	table->buckets = buckets;
	table->size = size;
}

void *table_get(const struct table *table, const char *key)
{
	const struct table_entry *entry = table->count ? *find(table, key, hash_key(key)) : NULL;

	return entry ? entry->value : NULL;
}

bool table_has(const struct table *table, const char *key)
{
	return table->count && *find(table, key, hash_key(key));
}

void *table_put(struct table *table, const char *key, void *value)
{
	uint64_t hash = hash_key(key);
	struct table_entry **link;
	void *old;

	if (table->count >= table->size)
		grow(table);
	link = find(table, key, hash);
	if (!*link) {
		size_t size = strlen(key) + 1;

		*link = xcalloc(1, sizeof(struct table_entry) + size);
		(*link)->hash = hash;
		memcpy((*link)->key, key, size);
		table->count++;
	}
	old = (*link)->value;
	(*link)->value = value;
	return old;
}

void *table_remove(struct table *table, const char *key)
{
	struct table_entry **link = table->count ? find(table, key, hash_key(key)) : NULL;
	struct table_entry *entry = link ? *link : NULL;
	void *old;

	if (!entry)
		return NULL;
	old = entry->value;
	*link = entry->next;
	table->count--;
	free(entry);
	return old;
}

struct table_entry *table_next(const struct table *table, const struct table_entry *after)
{
	if (after && after->next)
		return after->next;
	for (size_t i = after ? (after->hash & (table->size - 1)) + 1 : 0; i < table->size; i++)
		if (table->buckets[i])
			return table->buckets[i];
	return NULL;
}

void table_free(struct table *table, void (*release)(void *))
{
	for (struct table_entry *entry = table_next(table, NULL), *next; entry; entry = next) {
		next = table_next(table, entry);
		if (release)
			release(entry->value);
		free(entry);
	}
	free(table->buckets);
	*table = (struct table){ 0 };
}

const char *table_number_key(char out[17], uint64_t number)
{
	snprintf(out, 17, "%jx", (uintmax_t)number);
	return out;
}
