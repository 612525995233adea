/* A hash table from strings, which it copies, to pointers. Zero is an empty table. */
#ifndef CORE_UTIL_TABLE_H
#define CORE_UTIL_TABLE_H

#include <stdint.h>

#include "core/util/memory.h"

struct table_entry {
	struct table_entry *next;
	void *value;
	uint64_t hash;
	char key[];
};

struct table {
	struct table_entry **buckets;
	size_t size, count;
};

void *table_get(const struct table *, const char *key);
bool table_has(const struct table *, const char *key);
void *table_put(struct table *, const char *key, void *value); /* Returns the old value. */
void *table_remove(struct table *, const char *key);	       /* Returns the old value. */
void table_free(struct table *, void (*release)(void *));      /* release may be NULL. */

static inline void table_release(struct table *table)
{
	table_free(table, NULL);
}

static inline void table_release_values(struct table *table)
{
	table_free(table, free);
}

#define scoped_table scoped(table_release) struct table
#define scoped_owning_table scoped(table_release_values) struct table /* Frees its values too. */

/* The entry after `after`, or the first for NULL. The table must not change in between. */
struct table_entry *table_next(const struct table *, const struct table_entry *after);
#define table_foreach(entry, table)                                                                \
	for (struct table_entry * (entry) = table_next(table, NULL); (entry);                      \
	     (entry) = table_next(table, entry))

/* A number as a key, valid until the end of the enclosing block. */
const char *table_number_key(char out[17], uint64_t number);
#define NUMBER_KEY(number) table_number_key((char[17]){ 0 }, (uint64_t)(number))

#endif
