/*
 * Recognises secret values that are no longer available, by their length and a salted hash. Anyone
 * who has a fingerprint can guess a weak value offline, so fingerprints stay in the session's
 * directory and never go into a pack.
 */
#ifndef CORE_SECRETS_FINGERPRINTS_H
#define CORE_SECRETS_FINGERPRINTS_H

#include "core/secrets/known_values.h"
#include "core/util/json.h"

/* A placeholder or a decoy is no secret, so it is stored whole. */
#define STAND_IN_FIELD "stand_in"

struct fingerprints *fingerprints_new(const char *salt);
void fingerprints_free(struct fingerprints *); /* Accepts NULL. */

/* Returns the record to store, or NULL if the value needs none or already has one. */
json_t *fingerprints_take(struct fingerprints *, const struct known_value *);
/* Adds a stored record, whose value is to be searched for. Call it before any search. */
int fingerprints_load(struct fingerprints *, const json_t *record, struct error *);

/* These pass the fingerprints that are still searched for to another process. */
json_t *fingerprints_export(const struct fingerprints *);
struct fingerprints *fingerprints_import(const json_t *);

/*
 * Searches the text for values of which only a fingerprint is known, and adds them to the list. The
 * list may be NULL.
 */
void fingerprints_recover(struct known_values *, const char *text, size_t length);

#endif
