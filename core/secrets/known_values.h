/* Secret values that are known by their very bytes. */
#ifndef CORE_SECRETS_KNOWN_VALUES_H
#define CORE_SECRETS_KNOWN_VALUES_H

#include "core/util/text.h"

#define VALUE_LENGTH_MIN 8

struct known_value {
	char *name, *value;
	bool is_placeholder; /* It only looks like a secret. */
	bool is_tracked;     /* It is from a file that the repository's author may have written. */
	bool is_doubtful;    /* It may be an ordinary setting, such as the value of AUTH_HOST. */
};

struct known_values {
	struct known_value *items;
	size_t count;
	struct fingerprints *fingerprints; /* Of these and of earlier ones, or NULL. */
};

void known_values_add(struct known_values *, const char *name, const char *value,
		      bool is_placeholder);
/* Adds those values of a file of settings that are named or shaped like secrets. */
void known_values_add_text(struct known_values *, const char *file, const char *text);
void known_values_add_environment(struct known_values *, char *const *environment); /* The same. */
/* These add what is stripped from a file: its settings that log in, and the logins of its URLs. */
void known_values_add_logins(struct known_values *, const char *file, const char *text);
void known_values_add_urls(struct known_values *, const char *file, const char *text);
void known_values_add_secret(struct known_values *, const char *file, const char *value);
void known_values_drop_doubtful(struct known_values *);
bool known_values_is_dotenv(const char *name);		 /* And no sample of one. */
bool known_values_are_full(const struct known_values *); /* No file adds more. */
void known_values_free(struct known_values *);

#endif
