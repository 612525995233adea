/* Secrets that are recognised by their exact value, and not by a pattern. */
#ifndef CORE_SECRETS_KNOWN_VALUES_H
#define CORE_SECRETS_KNOWN_VALUES_H

#include "core/secrets/scanner.h"
#include "core/util/schema.h"

#define VALUE_LENGTH_MIN 8
#define DECOY_NAME_START "the decoy "

/* clang-format off */
#define KNOWN_VALUE_FIELDS(F) \
	F(TEXT, name) \
	F(TEXT, value) \
	F(FLAG, is_placeholder)	/* It stands in for a secret inside the jail. */ \
	F(FLAG, is_tracked)	/* The repository's author may have written its file. */ \
	F(FLAG, is_uncertain)	/* It may be an ordinary setting, such as "not-needed". */ \
	F(NUMBER, lead)		/* A weak password is kept as NAME=VALUE. This is where VALUE starts. */
/* clang-format on */

SCHEMA_STRUCT(known_value, KNOWN_VALUE_FIELDS);

struct known_values {
	struct known_value *items;
	size_t count;
	struct fingerprints *fingerprints; /* Those of present and past values, or NULL. */
};

void known_values_add(struct known_values *, const char *name, const char *value,
		      bool is_placeholder);
/* The values from index `first` on, to send to another process. The list borrows them. */
struct known_value_list known_values_from(const struct known_values *, size_t first);
/* Appends copies of the list's values from index `first` on. */
void known_values_extend(struct known_values *, const struct known_value_list *, size_t first);
/*
 * These add the values in a settings file or an environment that are named or shaped like secrets.
 */
void known_values_add_text(struct known_values *, const char *file, const char *text);
void known_values_add_environment(struct known_values *, char *const *environment);
/* These add what scrub.h removes from a file: login settings, and the logins in URLs. */
void known_values_add_logins(struct known_values *, const char *file, const char *text);
void known_values_add_urls(struct known_values *, const char *file, const char *text);
void known_values_add_secret(struct known_values *, const char *file, const char *value);

/* A placeholder or a decoy. */
static inline bool known_value_is_stand_in(const struct known_value *known)
{
	return known->is_placeholder || text_starts(known->name, DECOY_NAME_START);
}

/* A repository's author could declare a command secret, in order to hide it from the records. */
static inline bool known_value_may_be_command(const struct known_value *known)
{
	return known->is_tracked && strpbrk(known->value, " \t\n;&|<>()`");
}

/*
 * Finds a weak password that is assigned to its name, or is the password of a URL. The query is at
 * a place that secrets_locate() reports: a word such as "pass" in the name, or the URL's "://".
 */
const struct known_value *known_values_find_weak(const struct known_values *,
						 const struct secret_query *,
						 struct secret_match *);

bool known_values_names_a_secret(const char *variable); /* As API_KEY does. */
/* It is false for .env.example and the like. */
bool known_values_is_dotenv(const char *name);
bool known_values_are_full(const struct known_values *); /* If so, files add no more values. */
void known_values_free(struct known_values *);

#endif
