/*
 * The session's file of fingerprints, with one for each secret value that any run has known. It
 * lets a value be redacted after it has been removed from the host's files.
 */
#ifndef CORE_SECRETS_FINGERPRINT_LOG_H
#define CORE_SECRETS_FINGERPRINT_LOG_H

#include "core/secrets/known_values.h"
#include "core/store/session.h"

#define FINGERPRINTS_LOG "fingerprints.jsonl"

/* The state of the one process that appends to the file. Start with zero. */
struct fingerprint_log {
	size_t value_count; /* This many of the values have a fingerprint. */
	json_t *unsaved;    /* Records that could not be written yet, as on a full disk. */
};

/*
 * Saves fingerprints of the values added since the last call. The first call also loads the file.
 */
int fingerprint_log_save(struct fingerprint_log *, const struct session *, struct known_values *,
			 struct error *);
/*
 * For a process that only reads. With `with_stand_ins`, it also adds the placeholders and decoys of
 * every run, so that they are not taken for secrets.
 */
int fingerprint_log_load(const struct session *, struct known_values *, bool with_stand_ins,
			 struct error *);

#endif
