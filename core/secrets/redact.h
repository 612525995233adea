/*
 * Masks secrets in what is stored or posted: known values, the formats of tokens, and whatever
 * stands where a program takes a password. A mask covers a value, and never shell syntax. One
 * thread uses a redactor at a time.
 */
#ifndef CORE_SECRETS_REDACT_H
#define CORE_SECRETS_REDACT_H

#include "core/event/event.h"
#include "core/secrets/known_values.h"
#include "core/secrets/spans.h"

#define REDACTED_WORD "redacted" /* Also in a pattern, where the brackets are escaped. */
#define REDACTED "[" REDACTED_WORD "]"

enum redact_form {
	REDACT_TEXT,   /* Prose or output, where any line may be a command. */
	REDACT_SCRIPT, /* What a shell is given to run. */
	REDACT_FILE,   /* Only tokens and known values, and a private key as one find. */
	REDACT_PATH,   /* The same, less short values: a test database's password is a directory's
			* name.
			*/
};

struct redactor;

/* Zero is empty. The action borrows its strings, from these fields and from the original. */
struct masked_action {
	struct action action;
	struct strlist argv;
	char *label, *target;
};

/*
 * Borrows the values, which may be NULL. One that is added to them later is masked from then on.
 * Placeholders and decoys are never masked.
 */
int redactor_open(struct redactor **out, struct known_values *, struct error *);
/* The same with other rules than the shipped ones. It takes the scanner. */
struct redactor *redactor_new(struct secret_scanner *, struct known_values *);
/* Gives values to a redactor that borrows none, and leaves the list empty. */
void redactor_adopt(struct redactor *, struct known_values *);
/* Also adds each secret that an event had to this list, or with NULL no longer. */
void redactor_report_to(struct redactor *, struct spans *);
void redactor_free(struct redactor *); /* Accepts NULL. */

/* Fills an empty sweep, in order and without overlaps. */
void redact_find(struct redactor *, struct spans *, const char *text, size_t length,
		 enum redact_form);
/* Each of these returns a masked copy for the caller to free, or NULL if there is no secret. */
char *redact_text(struct redactor *, const char *text, enum redact_form);
struct journal_event *redact_event(struct redactor *, const struct journal_event *);
/* For any stored object, including an event with fields that this release does not know. */
json_t *redact_record(struct redactor *, const json_t *);
/* Returns the action itself if it has no secret, and otherwise its likeness in `masked`. */
const struct action *redact_action(struct redactor *, const struct action *,
				   struct masked_action *masked);
void masked_action_free(struct masked_action *);

/* Appends the first `limit` bytes, masked with the rest in view. Returns whether it masked any. */
bool redact_start(struct redactor *, struct buffer *out, const char *text, size_t length,
		  size_t limit, enum redact_form);
bool redact_argv(struct redactor *, struct strlist *argv); /* In place. Returns the same. */
/* As command_line_add, masked. The redactor may be NULL, for an action that is masked already. */
void redact_command_line(struct redactor *, struct buffer *out, const struct action *);
/* Finds a token, or else a known value. */
bool redact_find_any(struct redactor *, const char *text, size_t length, struct secret *found);
bool redact_is_token(struct redactor *, const char *text); /* By its format alone. */
bool redact_has_private_key(struct redactor *, const char *text, size_t length);

static inline void redactor_release(struct redactor **redactor)
{
	redactor_free(*redactor);
}

#define scoped_masked_action scoped(masked_action_free) struct masked_action
#define scoped_redactor scoped(redactor_release) struct redactor

#endif
