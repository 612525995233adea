/* Finds credentials in bytes, by the rules of a YAML file. One thread uses a scanner at a time. */
#ifndef CORE_SECRETS_SCANNER_H
#define CORE_SECRETS_SCANNER_H

#include <stdbool.h>
#include <stddef.h>

#include "core/util/error.h"
#include "core/util/memory.h"

#define SECRET_RULES "rules/secrets.yaml" /* Relative to the shipped profiles. */

#define SECRET_REDACTED "[redacted-from-pack]" /* It replaces a secret in a pack. */

struct secret_scanner;

struct secret {
	const char *name; /* The rule's, borrowed from the scanner. */
	size_t offset, length;
};

/* How a rule's match relates to the secret. Only the first two kinds are evidence of a leak. */
enum secret_kind {
	SECRET_TOKEN = 1 << 0,	  /* All of the match is the secret. */
	SECRET_NAMED = 1 << 1,	  /* The capture group is the secret. */
	SECRET_PASSWORD = 1 << 2, /* The capture group is a password argument. */
	SECRET_BEFORE = 1 << 3,	  /* The rest of the shell word is a password. */
	SECRET_OPTION = 1 << 4,	  /* The same, if the match is in a word that starts with "-". */
};

#define SECRET_START_LENGTH 4 /* This many bytes decide whether a secret can start. */
#define SECRET_MATCHES_MAX 8

struct secret_query {
	const char *data;
	size_t length, at;
	unsigned int kinds;
	bool may_go_on; /* More data may follow. */
};

struct secret_match {
	struct secret secret; /* Where a password follows, this is all of the match. */
	enum secret_kind kind;
	bool is_open; /* The match reached the end of the data, so it is undecided. */
};

typedef void secret_start_fn(void *context, size_t offset);
typedef bool secret_find_fn(void *context, const struct secret *); /* True ends the search. */

struct secret_starts {
	size_t *offsets, count;
};

void secret_starts_add(void *starts, size_t offset); /* A secret_start_fn. */

int secrets_load(struct secret_scanner **out, const char *path, struct error *);
int secrets_load_shipped(struct secret_scanner **out, struct error *);
int secrets_parse(struct secret_scanner **out, const char *rules, struct error *);
/*
 * Visits the tokens and named secrets, rule by rule, and returns whether the visitor ended the
 * search. It may overwrite the data. Where PCRE2 hits a limit, it gets a secret of length 0.
 */
bool secrets_visit(struct secret_scanner *, const char *data, size_t length, secret_find_fn *,
		   void *context);
/* Returns 1 with the first secret that secrets_visit() finds, or 0. */
int secrets_scan(struct secret_scanner *, const char *data, size_t length, struct secret *);

/* Visits each offset at which a rule's match or a watched text may start, in order. */
void secrets_locate(const struct secret_scanner *, const char *data, size_t length,
		    secret_start_fn *, void *context);
/*
 * The first adds a prefix for secrets_locate() to report, and the second tests for one. Both read
 * SECRET_START_LENGTH bytes.
 */
void secrets_watch(struct secret_scanner *, const char *start);
bool secrets_may_start(const struct secret_scanner *, const char *start);
/* The kinds of the rules that are worth trying at the query's place. */
unsigned int secrets_kinds_at(const struct secret_scanner *, const struct secret_query *);
/* Tries the rules at one place, and returns how many matched. */
size_t secrets_match(struct secret_scanner *, const struct secret_query *,
		     struct secret_match out[SECRET_MATCHES_MAX]);
void secrets_free(struct secret_scanner *); /* Accepts NULL. */

#define SPANS_REACH 8192 /* No secret is longer. */

/* A list of the positions of the secrets in a text. */
struct spans {
	struct secret *finds;
	size_t count;
};

/* Adds the bytes from `start` up to `end`, if there are any. */
void spans_add(struct spans *, const char *name, size_t start, size_t end);
void spans_merge(struct spans *); /* Sorts the finds, and joins those that touch. */
void spans_free(struct spans *);

#define scoped_spans scoped(spans_free) struct spans

#endif
