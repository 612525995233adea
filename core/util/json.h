/*
 * JSON fields that hold any bytes. What is not UTF-8 becomes U+FFFD, with the original in a
 * sibling FIELD_b64. Getters accept missing fields and other types.
 */
#ifndef CORE_UTIL_JSON_H
#define CORE_UTIL_JSON_H

#include <jansson.h>

#include "core/util/buffer.h"
#include "core/util/text.h"

#define JSON_FILE_MAX (256 << 20) /* Also for one line of a log. */
#define scoped_json json_auto_t

void field_set_text(json_t *object, const char *key, const char *bytes); /* NULL sets nothing. */
void field_set_list(json_t *object, const char *key, const struct strlist *);
void field_set_number(json_t *object, const char *key, int64_t);
void field_set_flag(json_t *object, const char *key, bool);

/* Returns a borrowed field, which is created with `make` if it is missing. */
json_t *field_child(json_t *object, const char *key, json_t *(*make)(void));

NEVER_NULL const char *field_text(const json_t *object, const char *key); /* Borrowed, or "". */
char *field_bytes(const json_t *object, const char *key); /* The original, to free, or NULL. */
char *field_bytes_or_empty(const json_t *, const char *key);
void field_list(const json_t *object, const char *key, struct strlist *out);
int64_t field_number(const json_t *object, const char *key);
bool field_flag(const json_t *object, const char *key);
bool field_is(const json_t *object, const char *key, const char *text);

/* Appends the value as one line, newline included, that is safe to show in a terminal. */
void json_add_line(struct buffer *, const json_t *);
json_t *json_parse_line(const char *line, size_t length); /* NULL if it is not valid JSON. */

int json_save(int dir, const char *name, const json_t *, struct error *); /* It is atomic. */
json_t *json_read(int dir, const char *name, struct error *);		  /* An object, or NULL. */

typedef int json_visit_fn(void *context, const json_t *, struct error *);

/* Locks a file of one object per line and opens it for appending, without its torn last line. */
int json_log_open(int dir, const char *name, struct error *);
/* Appends an object, or each object of an array, to such a file: all of them or none. */
int json_log_add(int dir, const char *name, const json_t *, struct error *);

/*
 * Visits each complete line of such a file, if it exists, and stops if the visitor fails. If
 * `offset` is not NULL, reading starts there and advances it.
 */
int json_log_read(int dir, const char *name, off_t *offset, json_visit_fn *, void *context,
		  struct error *);

#endif
