/*
 * Masks secrets in what is stored or sent: known values, text in the format of a token, and
 * arguments that a program takes as a password. A mask covers only a value, never shell syntax. A
 * redactor is not thread-safe.
 */
#ifndef CORE_SECRETS_REDACT_H
#define CORE_SECRETS_REDACT_H

#include "core/event/event.h"
#include "core/secrets/known_values.h"
#include "core/secrets/scanner.h"

#define REDACTED_WORD "redacted" /* Also in a pattern, where the brackets are escaped. */
#define REDACTED "[" REDACTED_WORD "]"

enum redact_form {
	REDACT_TEXT,   /* Prose or output, where any line may be a command. */
	REDACT_SCRIPT, /* A shell script. */
	REDACT_FILE,   /* Only tokens and known values. A private key is one match. */
	REDACT_PATH,   /* Likewise, but without short values, which may name a directory. */
};

struct redactor;

/* Zero is empty. The action borrows its strings, from these fields and from the original. */
struct masked_action {
	struct action action;
	struct strlist argv;
	char *label, *target;
};

/*
 * The values are borrowed and may be NULL. A value that is added later is masked from then on.
 * Placeholders and decoys are never masked.
 */
int redactor_open(struct redactor **out, struct known_values *, struct error *);
/* Like redactor_open(), with other rules. The redactor takes ownership of the scanner. */
struct redactor *redactor_new(struct secret_scanner *, struct known_values *);
struct secret_scanner *redactor_scanner(const struct redactor *);
/* Moves the values into a redactor that has none, and leaves the list empty. */
void redactor_adopt(struct redactor *, struct known_values *);
/* From now on, each masked secret is also appended to this list. NULL stops that. */
void redactor_report_to(struct redactor *, struct spans *);
void redactor_free(struct redactor *); /* Accepts NULL. */

/* Fills an empty list with the secrets in the text, sorted and without overlaps. */
void redact_find(struct redactor *, struct spans *, const char *text, size_t length,
		 enum redact_form);
/* Each of these returns a masked copy for the caller to free, or NULL if there is no secret. */
char *redact_text(struct redactor *, const char *text, enum redact_form);
struct journal_event *redact_event(struct redactor *, const struct journal_event *);
/* This takes any JSON object, including an event with fields that this release does not know. */
json_t *redact_record(struct redactor *, const json_t *);
/* Returns the action itself if it has no secret, and otherwise a masked copy in `masked`. */
const struct action *redact_action(struct redactor *, const struct action *,
				   struct masked_action *masked);
void masked_action_free(struct masked_action *);

/*
 * Appends the first `limit` bytes, masking even a secret that continues past them. Returns whether
 * it masked anything.
 */
bool redact_start(struct redactor *, struct buffer *out, const char *text, size_t length,
		  size_t limit, enum redact_form);
/* Masks in place, and returns whether it did. */
bool redact_argv(struct redactor *, struct strlist *argv);
/* Like command_line_add(), but masked. The redactor may be NULL if the action is already masked. */
void redact_command_line(struct redactor *, struct buffer *out, const struct action *);
/* Finds a token, or else a known value. */
bool redact_find_any(struct redactor *, const char *text, size_t length, struct secret *found);
bool redact_is_token(struct redactor *, const char *text); /* It ignores known values. */
bool redact_has_private_key(struct redactor *, const char *text, size_t length);

static inline void redactor_release(struct redactor **redactor)
{
	redactor_free(*redactor);
}

#define scoped_masked_action scoped(masked_action_free) struct masked_action
#define scoped_redactor scoped(redactor_release) struct redactor

#endif
