/* A redactor, and its index of the known values. */
#include "core/guard/decoy.h"
#include "core/guard/redact_search.h"

static size_t bucket_of(const char *key)
{
	const unsigned char *bytes = (const unsigned char *)key;

	return (bytes[0] * 961U + bytes[1] * 31U + bytes[2]) % INDEX_BUCKETS;
}

const struct indexed_value *index_lookup(const struct redactor *self, const char *key)
{
	return self->buckets[bucket_of(key)];
}

/* A repository's author could name a command as a secret, to have it hidden. */
static bool is_maskable(const struct known_value *known, const struct buffer *solid)
{
	return solid->length >= SECRET_START_LENGTH &&
	       !(known->is_tracked && strpbrk(known->value, " \t\n;&|<>()`"));
}

static void index_add(struct redactor *self, const struct known_value *known)
{
	const char *value = known->value + strspn(known->value, " \t\r\n");
	scoped_buffer solid = { 0 };
	struct indexed_value **bucket, *item;
	char as_words[SECRET_START_LENGTH];

	for (const char *at = value; *at; at++)
		if (!is_filler(*at))
			buffer_add_byte(&solid, *at);
	if (!is_maskable(known, &solid))
		return;
	for (size_t i = 0; i < sizeof(as_words); i++)
		as_words[i] = (char)(value[i] == ' ' ? SHELL_WORD_GAP : value[i]);
	secrets_watch(self->scanner, as_words);
	secrets_watch(self->scanner, value);
	secrets_watch(self->scanner, solid.data);
	self->starts_value[(unsigned char)*solid.data] = true;
	bucket = &self->buckets[bucket_of(solid.data)];
	item = xcalloc(1, sizeof(*item));
	*item = (struct indexed_value){
		*bucket,
		xstrdup(known->name),
		xstrdup(value),
		xstrdup(solid.data),
		strlen(value),
		solid.length,
		known->is_placeholder || text_starts(known->name, DECOY_NAME_START),
	};
	*bucket = item;
	if (item->is_exempt)
		strlist_add(&self->exempt, value);
}

void index_update(struct redactor *self)
{
	while (self->shared && self->shared_count < self->shared->count)
		index_add(self, &self->shared->items[self->shared_count++]);
}

bool index_is_exempt(const struct redactor *self, const char *text, size_t length)
{
	for (size_t i = 0; i < self->exempt.count; i++) {
		size_t size = strlen(self->exempt.items[i]);

		/* A decoy's value lacks the prefix of its token. */
		if (length < 2 * size && memmem(text, length, self->exempt.items[i], size))
			return true;
	}
	return false;
}

struct redactor *redactor_new(struct secret_scanner *scanner, const struct known_values *values)
{
	struct redactor *self = xcalloc(1, sizeof(*self));

	self->scanner = scanner;
	self->shared = values;
	return self;
}

int redactor_open(struct redactor **out, const struct known_values *values, struct error *err)
{
	struct secret_scanner *scanner;

	if (secrets_load_shipped(&scanner, err) < 0)
		return -1;
	*out = redactor_new(scanner, values);
	return 0;
}

void redactor_adopt(struct redactor *self, struct known_values *values)
{
	for (size_t i = 0; i < values->count; i++)
		index_add(self, &values->items[i]);
	values_free(values);
}

void redactor_report_to(struct redactor *self, struct sweep *report)
{
	self->report = report;
}

void redactor_free(struct redactor *self)
{
	if (!self)
		return;
	for (size_t i = 0; i < INDEX_BUCKETS; i++) {
		for (struct indexed_value *item; (item = self->buckets[i]); free(item)) {
			self->buckets[i] = item->next;
			free(item->name);
			free(item->value);
			free(item->solid);
		}
	}
	strlist_free(&self->exempt);
	secrets_free(self->scanner);
	free(self);
}
