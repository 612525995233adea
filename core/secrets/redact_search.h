/* The redactor's index and search, which only the redact_*.c files use. */
#ifndef CORE_SECRETS_REDACT_SEARCH_H
#define CORE_SECRETS_REDACT_SEARCH_H

#include "core/secrets/redact.h"
#include "core/secrets/shell_words.h"

#define INDEX_GRAM_LENGTH 4

struct indexed_value {
	struct indexed_value *next; /* The next value with the same first byte. */
	const char *name, *value;   /* Borrowed. */
	char *compact;		    /* The value without whitespace and `|`. */
	size_t length, compact_length;
	size_t number;
};

/* The n-gram at one index of a value's compact text. */
struct value_gram {
	const struct indexed_value *known;
	uint32_t index;
	uint32_t next; /* The next n-gram in its bucket, counted from 1. */
};

struct redactor {
	struct secret_scanner *scanner;
	struct known_values *shared, adopted;
	size_t shared_count; /* How many of the values are in the index. */
	struct indexed_value *by_first_byte[256];
	uint32_t *gram_buckets; /* The first n-gram for each hash, counted from 1. Or NULL. */
	int gram_bits;		/* The width of that hash. */
	struct value_gram *grams;
	size_t value_count, gram_count;
	struct strlist exempt; /* Placeholders and decoys, which the index leaves out. */
	bool has_weak_password;
	struct spans *report;
};

/* One pass over one text. */
struct secret_search {
	struct redactor *redactor;
	struct spans *finds;
	const char *text;
	size_t length;
	enum redact_form form;
	const struct shell_command *command; /* The command whose text this is, or NULL. */
	const struct secret_search *source;  /* The search whose text the command came from. */
	int depth;
	bool is_code; /* The text is a program in another language, such as awk. */
	bool in_here_document, has_start;
	size_t split_until; /* The lines before this have been read as commands. */
	size_t key_until;   /* The end of the latest private key. */
	bool may_go_on;
	size_t open; /* The first offset at which more text could complete a secret. */
};

/* Whether a program that wraps text may put this byte between the rows. */
static inline bool is_filler(char byte)
{
	return (unsigned char)byte <= ' ' || byte == '|';
}

static inline uint32_t *index_bucket(const struct redactor *self, const char *text)
{
	uint32_t gram;

	memcpy(&gram, text, sizeof(gram));
	return &self->gram_buckets[gram * 0x9e3779b1U >> (32 - self->gram_bits)];
}

/* Call it before a search. */
void index_update(struct redactor *, const char *text, size_t length);
bool index_is_exempt(const struct redactor *, const char *text, size_t length);

bool looks_random(const char *word, size_t length);
void search_at(void *search, size_t offset); /* A secret_start_fn. */
void search_command(struct secret_search *, const struct shell_command *);

#endif
