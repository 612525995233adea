/* How a redactor finds secrets. For the redact_*.c files alone. */
#ifndef CORE_GUARD_REDACT_SEARCH_H
#define CORE_GUARD_REDACT_SEARCH_H

#include "core/guard/redact.h"
#include "core/guard/shell_words.h"

#define INDEX_BUCKETS 4096
#define INDEX_KEY_LENGTH 3

struct indexed_value {
	struct indexed_value *next; /* In its bucket. */
	char *name, *value;
	char *solid; /* Without its filler. */
	size_t length, solid_length;
	bool is_exempt; /* A placeholder or a decoy. */
};

struct redactor {
	struct secret_scanner *scanner;
	const struct known_values *shared;
	size_t shared_count; /* How many of those are in the index. */
	struct indexed_value *buckets[INDEX_BUCKETS];
	bool starts_value[256];
	struct strlist exempt;
	struct sweep *report;
};

/* One pass over one text. */
struct search {
	struct redactor *redactor;
	struct sweep *finds;
	const char *text;
	size_t length;
	enum redact_form form;
	const struct shell_command *command; /* If the text is that of one. */
	const struct search *source;	     /* Has the text that the command's origins refer to. */
	int depth;
	bool is_code; /* A program in another language than the shell's, such as awk's. */
	bool in_here_document, has_start;
	size_t split_until; /* The lines before this have been read as commands. */
	size_t key_until;   /* The end of the latest private key. */
	bool may_go_on;
	size_t open; /* If it may: the first place that more text could make a secret's start. */
};

/* What a program may put between the rows of a text that it wraps, box drawing apart. */
static inline bool is_filler(char byte)
{
	return (unsigned char)byte <= ' ' || byte == '|';
}

void index_update(struct redactor *);
/* The values whose solid text may start with these INDEX_KEY_LENGTH bytes. */
const struct indexed_value *index_lookup(const struct redactor *, const char *key);
bool index_is_exempt(const struct redactor *, const char *text, size_t length);

bool looks_random(const char *word, size_t length);
void search_at(void *search, size_t offset); /* A secret_start_fn. */
void search_command(struct search *, const struct shell_command *);

#endif
