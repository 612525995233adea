/*
 * Recognises secret values that are no longer at hand, by their length and a salted hash. A search
 * is a series of guesses, so whoever has a fingerprint can guess a weak value just as fast: they
 * stay in the session's directory, and go into no pack.
 */
#ifndef CORE_SECRETS_FINGERPRINTS_H
#define CORE_SECRETS_FINGERPRINTS_H

#include "core/secrets/known_values.h"
#include "core/util/json.h"

struct fingerprints *fingerprints_new(const char *salt);
void fingerprints_free(struct fingerprints *); /* Accepts NULL. */

/* Returns the record to store, or NULL if the value is no secret or has one already. */
json_t *fingerprints_take(struct fingerprints *, const struct known_value *);
/* Adds a stored record, whose value is searched for from then on. */
int fingerprints_load(struct fingerprints *, const json_t *record, struct error *);

/* These pass the fingerprints that are still searched for to another process. */
json_t *fingerprints_export(const struct fingerprints *);
struct fingerprints *fingerprints_import(const json_t *);

/* Adds each value of the list's fingerprints that the text has, once. The list may be NULL. */
void fingerprints_recover(struct known_values *, const char *text, size_t length);

#endif
