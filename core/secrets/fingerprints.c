#include "core/secrets/fingerprints.h"

#include "core/secrets/known_values.h"
#include "core/secrets/scanner.h"
#include "core/util/hash.h"
#include "core/util/table.h"

#define START_BITS 16 /* It is small, because it leaks about a value's first bytes. */

/* The length of a missing value. Where the text's start matches, that many bytes are hashed. */
struct length_probe {
	struct length_probe *next;
	size_t length, wanted;
};

struct fingerprint {
	struct known_value known;   /* Its `value` is NULL. */
	struct length_probe *probe; /* NULL once the value has been found. */
	json_t *record;		    /* As it was loaded. */
};

struct fingerprints {
	char *salt;
	uint64_t multiplier;
	struct table by_hash;
	struct length_probe **by_start; /* NULL until a record is loaded. */
	size_t wanted;
};

struct fingerprints *fingerprints_new(const char *salt)
{
	struct fingerprints *self = xcalloc(1, sizeof(*self));
	struct digest digest = hash_bytes(salt, strlen(salt));

	digest.hex[2 * sizeof(self->multiplier)] = '\0';
	self->multiplier = strtoull(digest.hex, NULL, 16) | 1;
	self->salt = xstrdup(salt);
	return self;
}

static void fingerprint_free(void *print)
{
	free((char *)((struct fingerprint *)print)->known.name);
	json_decref(((struct fingerprint *)print)->record);
	free(print);
}

void fingerprints_free(struct fingerprints *self)
{
	if (!self)
		return;
	for (size_t i = 0; self->by_start && i < 1 << START_BITS; i++)
		for (struct length_probe *probe; (probe = self->by_start[i]); free(probe))
			self->by_start[i] = probe->next;
	table_free(&self->by_hash, fingerprint_free);
	free(self->by_start);
	free(self->salt);
	free(self);
}

static size_t start_of(const struct fingerprints *self, const char *text)
{
	uint64_t bytes;

	_Static_assert(sizeof(bytes) <= VALUE_LENGTH_MIN, "each value has a whole start");
	memcpy(&bytes, text, sizeof(bytes));
	return (size_t)(le64toh(bytes) * self->multiplier >> (64 - START_BITS));
}

static struct digest hash_of(const struct fingerprints *self, const char *text, size_t length)
{
	struct hasher *hasher = hasher_new();

	hasher_add_text(hasher, self->salt);
	hasher_add(hasher, text, length);
	return hasher_finish(hasher);
}

static void stop_searching(struct fingerprints *self, struct fingerprint *print)
{
	if (!print->probe)
		return;
	print->probe->wanted--;
	print->probe = NULL;
	self->wanted--;
}

json_t *fingerprints_take(struct fingerprints *self, const struct known_value *known)
{
	const char *value = known->value + strspn(known->value, " \t\r\n");
	size_t length = strlen(value);
	struct digest hash = hash_of(self, value, length);
	struct fingerprint *print = table_get(&self->by_hash, hash.hex);
	json_t *record;

	if (print)
		stop_searching(self, print);
	if (print || length < VALUE_LENGTH_MIN || length > SPANS_REACH || known->lead)
		return NULL;
	table_put(&self->by_hash, hash.hex, xcalloc(1, sizeof(*print)));
	if (known_value_is_stand_in(known))
		return json_pack("{ss ss}", "hash", hash.hex, STAND_IN_FIELD, value);
	record = json_pack("{sI sI ss sb sb}", "length", (json_int_t)length, "start",
			   (json_int_t)start_of(self, value), "hash", hash.hex, "tracked",
			   known->is_tracked, "doubtful", known->is_uncertain);
	field_set_text(record, "name", known->name);
	return record;
}

int fingerprints_load(struct fingerprints *self, const json_t *record, struct error *err)
{
	size_t length = (size_t)field_number(record, "length");
	size_t start = (size_t)field_number(record, "start");
	const char *hash = field_text(record, "hash");
	struct fingerprint *print;
	struct length_probe **probe;

	if (*field_text(record, STAND_IN_FIELD)) {
		if (!table_has(&self->by_hash, hash))
			table_put(&self->by_hash, hash, xcalloc(1, sizeof(*print)));
		return 0;
	}
	if (length < VALUE_LENGTH_MIN || length > SPANS_REACH || start >> START_BITS ||
	    !hash_is_digest(hash))
		return error_set(err, "it is not a fingerprint");
	if (table_has(&self->by_hash, hash))
		return 0;
	if (!self->by_start)
		self->by_start = xcalloc(1 << START_BITS, sizeof(struct length_probe *));
	for (probe = &self->by_start[start]; *probe && (*probe)->length != length;)
		probe = &(*probe)->next;
	*probe = *probe ?: xcalloc(1, sizeof(**probe));
	(*probe)->length = length;
	(*probe)->wanted++;
	self->wanted++;
	print = xcalloc(1, sizeof(*print));
	*print = (struct fingerprint){ { field_bytes_or_empty(record, "name"),
					 .is_tracked = field_flag(record, "tracked"),
					 .is_uncertain = field_flag(record, "doubtful") },
				       *probe,
				       json_deep_copy(record) };
	table_put(&self->by_hash, hash, print);
	return 0;
}

json_t *fingerprints_export(const struct fingerprints *self)
{
	json_t *records = json_array();

	table_foreach(entry, &self->by_hash) {
		const struct fingerprint *print = entry->value;

		if (print->probe)
			json_array_append(records, print->record);
	}
	return json_pack("{ss so}", "salt", self->salt, "records", records);
}

struct fingerprints *fingerprints_import(const json_t *json)
{
	struct fingerprints *self = fingerprints_new(field_text(json, "salt"));
	const json_t *records = json_object_get(json, "records");
	struct error ignored;

	for (size_t i = 0; i < json_array_size(records); i++)
		fingerprints_load(self, json_array_get(records, i), &ignored);
	return self;
}

static void try_value(struct known_values *values, const char *text, size_t length)
{
	struct fingerprints *self = values->fingerprints;
	struct fingerprint *print = table_get(&self->by_hash, hash_of(self, text, length).hex);
	struct known_value *found;

	if (!print || !print->probe)
		return;
	stop_searching(self, print);
	found = array_push(values->items, values->count);
	*found = print->known;
	found->name = xstrdup(found->name);
	found->value = xstrndup(text, length);
}

void fingerprints_recover(struct known_values *values, const char *text, size_t length)
{
	const struct fingerprints *self = values ? values->fingerprints : NULL;

	for (size_t at = 0; self && self->wanted && at + VALUE_LENGTH_MIN <= length; at++)
		for (const struct length_probe *probe = self->by_start[start_of(self, text + at)];
		     probe; probe = probe->next)
			if (probe->wanted && probe->length <= length - at)
				try_value(values, text + at, probe->length);
}
