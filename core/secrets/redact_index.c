/* A redactor, and its index of the known values. */
#include "core/secrets/fingerprints.h"
#include "core/secrets/known_values.h"
#include "core/secrets/redact_search.h"

#define GRAM_BUCKET_MAX 32 /* Bounds the cost of a value that repeats itself. */
#define GRAM_BITS_MIN 10
#define GRAM_BITS_MAX 16
#define BUCKETS_PER_GRAM 128 /* A search is fast because nearly every bucket is empty. */

/* Sizes the table for `more` further n-grams. Most sessions know only a few values. */
static void reserve_grams(struct redactor *self, size_t more)
{
	int bits = MAX(self->gram_bits, GRAM_BITS_MIN);

	while (bits < GRAM_BITS_MAX && (self->gram_count + more) * BUCKETS_PER_GRAM > 1U << bits)
		bits++;
	if (bits == self->gram_bits)
		return;
	free(self->gram_buckets);
	self->gram_buckets = xcalloc(1U << bits, sizeof(*self->gram_buckets));
	self->gram_bits = bits;
	for (uint32_t i = 0; i < self->gram_count; i++) {
		struct value_gram *gram = &self->grams[i];
		uint32_t *bucket = index_bucket(self, gram->known->compact + gram->index);

		gram->next = *bucket;
		*bucket = i + 1;
	}
}

static void index_grams(struct redactor *self, const struct indexed_value *item)
{
	for (uint32_t i = 0; i + INDEX_GRAM_LENGTH <= item->compact_length; i++) {
		uint32_t *bucket = index_bucket(self, item->compact + i);
		size_t depth = 0;

		for (uint32_t n = *bucket; n; n = self->grams[n - 1].next)
			depth++;
		if (depth == GRAM_BUCKET_MAX)
			continue;
		*array_push(self->grams, self->gram_count) =
			(struct value_gram){ item, i, *bucket };
		*bucket = (uint32_t)self->gram_count;
	}
}

static void index_add(struct redactor *self, const struct known_value *known)
{
	const char *value = known->value + strspn(known->value, " \t\r\n");
	scoped_buffer compact = { 0 };
	struct indexed_value **first, *item;
	char as_words[SECRET_START_LENGTH];

	for (const char *at = value; *at; at++)
		if (!is_filler(*at))
			buffer_add_byte(&compact, *at);
	self->has_weak_password |= known->lead != 0;
	if (known->lead || compact.length < SECRET_START_LENGTH ||
	    known_value_may_be_command(known))
		return;
	for (size_t i = 0; i < sizeof(as_words); i++)
		as_words[i] = (char)(value[i] == ' ' ? SHELL_WORD_GAP : value[i]);
	secrets_watch(self->scanner, as_words);
	secrets_watch(self->scanner, value);
	secrets_watch(self->scanner, compact.data);
	if (known_value_is_stand_in(known)) {
		strlist_add(&self->exempt, value);
		return;
	}
	first = &self->by_first_byte[(unsigned char)*compact.data];
	item = xcalloc(1, sizeof(*item));
	*item = (struct indexed_value){
		*first,		known->name,	    value, xstrdup(compact.data), strlen(value),
		compact.length, self->value_count++
	};
	*first = item;
	reserve_grams(self, known->is_uncertain ? 0 : item->compact_length);
	/* An uncertain value may be a host name or a path, whose parts appear everywhere. */
	if (!known->is_uncertain)
		index_grams(self, item);
}

void index_update(struct redactor *self, const char *text, size_t length)
{
	fingerprints_recover(self->shared, text, length);
	while (self->shared && self->shared_count < self->shared->count)
		index_add(self, &self->shared->items[self->shared_count++]);
}

bool index_is_exempt(const struct redactor *self, const char *text, size_t length)
{
	for (size_t i = 0; i < self->exempt.count; i++) {
		size_t size = strlen(self->exempt.items[i]);

		/* A decoy's value is only the random part of its token, so it may have a prefix. */
		if (length < 2 * size && memmem(text, length, self->exempt.items[i], size))
			return true;
	}
	return false;
}

struct redactor *redactor_new(struct secret_scanner *scanner, struct known_values *values)
{
	struct redactor *self = xcalloc(1, sizeof(*self));

	self->scanner = scanner;
	self->shared = values;
	return self;
}

struct secret_scanner *redactor_scanner(const struct redactor *self)
{
	return self->scanner;
}

int redactor_open(struct redactor **out, struct known_values *values, struct error *err)
{
	struct secret_scanner *scanner;

	if (secrets_load_shipped(&scanner, err) < 0)
		return -1;
	*out = redactor_new(scanner, values);
	return 0;
}

void redactor_adopt(struct redactor *self, struct known_values *values)
{
	self->adopted = *values;
	self->shared = &self->adopted;
	*values = (struct known_values){ 0 };
}

void redactor_report_to(struct redactor *self, struct spans *report)
{
	self->report = report;
}

void redactor_free(struct redactor *self)
{
	if (!self)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(self->by_first_byte); i++) {
		for (struct indexed_value *item; (item = self->by_first_byte[i]); free(item)) {
			self->by_first_byte[i] = item->next;
			free(item->compact);
		}
	}
	free(self->gram_buckets);
	free(self->grams);
	known_values_free(&self->adopted);
	strlist_free(&self->exempt);
	secrets_free(self->scanner);
	free(self);
}
