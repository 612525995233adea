#include "core/secrets/fingerprints.h"

#include "core/secrets/scanner.h"
#include "core/util/hash.h"
#include "core/util/table.h"

#define START_BITS 16 /* It is small, because it leaks about a value's first bytes. */

/* The length of a missing value. Where the text's start matches, that many bytes are hashed. */
struct length_probe {
	size_t length;
	uint32_t next; /* The next probe with the same start, counted from 1. */
};

struct fingerprints {
	char *salt;
	uint64_t multiplier;
	struct table recorded; /* The set of hashes that have a record. */
	json_t *missing;       /* The records whose values are not known, by hash. */
	uint32_t *by_start;    /* The first probe for each start. The first search makes it. */
	struct length_probe *probes;
	size_t probe_count;
};

struct fingerprints *fingerprints_new(const char *salt)
{
	struct fingerprints *self = xcalloc(1, sizeof(*self));
	struct digest digest = hash_bytes(salt, strlen(salt));

	digest.hex[2 * sizeof(self->multiplier)] = '\0';
	self->multiplier = strtoull(digest.hex, NULL, 16) | 1;
	self->salt = xstrdup(salt);
	self->missing = json_object();
	return self;
}

void fingerprints_free(struct fingerprints *self)
{
	if (!self)
		return;
	table_free(&self->recorded, NULL);
	json_decref(self->missing);
	free(self->probes);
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

json_t *fingerprints_take(struct fingerprints *self, const struct known_value *known)
{
	const char *value = known->value + strspn(known->value, " \t\r\n");
	size_t length = strlen(value);
	struct digest hash = hash_of(self, value, length);
	json_t *record;

	json_object_del(self->missing, hash.hex);
	if (length < VALUE_LENGTH_MIN || length > SPANS_REACH || known->lead ||
	    table_put(&self->recorded, hash.hex, self))
		return NULL;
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
	const char *hash = field_text(record, "hash");
	bool is_stand_in = *field_text(record, STAND_IN_FIELD);

	if (!is_stand_in &&
	    (length < VALUE_LENGTH_MIN || length > SPANS_REACH ||
	     (size_t)field_number(record, "start") >> START_BITS || !hash_is_digest(hash)))
		return error_set(err, "it is not a fingerprint");
	if (!table_put(&self->recorded, hash, self) && !is_stand_in)
		json_object_set(self->missing, hash, (json_t *)record);
	return 0;
}

json_t *fingerprints_export(const struct fingerprints *self)
{
	return json_pack("{ss sO}", "salt", self->salt, "missing", self->missing);
}

struct fingerprints *fingerprints_import(const json_t *json)
{
	struct fingerprints *self = fingerprints_new(field_text(json, "salt"));

	json_object_update(self->missing, json_object_get(json, "missing"));
	return self;
}

static void index_missing(struct fingerprints *self)
{
	const char *hash;
	json_t *record;

	self->by_start = xcalloc(1 << START_BITS, sizeof(*self->by_start));
	json_object_foreach(self->missing, hash, record) {
		uint32_t *first = &self->by_start[(uint16_t)field_number(record, "start")],
			 same = *first;
		size_t length = (size_t)field_number(record, "length");

		while (same && self->probes[same - 1].length != length)
			same = self->probes[same - 1].next;
		if (same)
			continue;
		*array_push(self->probes, self->probe_count) =
			(struct length_probe){ length, *first };
		*first = (uint32_t)self->probe_count;
	}
}

static void try_value(struct known_values *values, const char *text, size_t length)
{
	const struct digest hash = hash_of(values->fingerprints, text, length);
	const json_t *record = json_object_get(values->fingerprints->missing, hash.hex);

	if (!record)
		return;
	*array_push(values->items, values->count) =
		(struct known_value){ field_bytes_or_empty(record, "name"), xstrndup(text, length),
				      .is_tracked = field_flag(record, "tracked"),
				      .is_uncertain = field_flag(record, "doubtful") };
	json_object_del(values->fingerprints->missing, hash.hex);
}

void fingerprints_recover(struct known_values *values, const char *text, size_t length)
{
	struct fingerprints *self = values ? values->fingerprints : NULL;

	if (!self || !json_object_size(self->missing))
		return;
	if (!self->by_start)
		index_missing(self);
	for (size_t at = 0; at + VALUE_LENGTH_MIN <= length; at++)
		for (uint32_t n = self->by_start[start_of(self, text + at)]; n;
		     n = self->probes[n - 1].next)
			if (self->probes[n - 1].length <= length - at)
				try_value(values, text + at, self->probes[n - 1].length);
}
