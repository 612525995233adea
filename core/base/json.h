/*
 * JSON fields that hold any bytes. What is not UTF-8 becomes U+FFFD, with the original in a
 * sibling FIELD_b64. Getters accept missing fields and other types.
 */
#ifndef CORE_BASE_JSON_H
#define CORE_BASE_JSON_H

#include <jansson.h>

#include "core/base/buffer.h"
#include "core/base/text.h"

#define scoped_json json_auto_t

void field_set_text(json_t *object, const char *key, const char *bytes); /* NULL sets nothing. */
void field_set_list(json_t *object, const char *key, const struct strlist *);
void field_set_number(json_t *object, const char *key, int64_t);
void field_set_flag(json_t *object, const char *key, bool);

NEVER_NULL const char *field_text(const json_t *object, const char *key); /* Borrowed, or "". */
char *field_bytes(const json_t *object, const char *key); /* The original, to free, or NULL. */
void field_list(const json_t *object, const char *key, struct strlist *out);
int64_t field_number(const json_t *object, const char *key);
bool field_flag(const json_t *object, const char *key);
bool field_is(const json_t *object, const char *key, const char *text);

/* Appends the value as one line, newline included, that is safe to show in a terminal. */
void json_add_line(struct buffer *, const json_t *);
int json_save(int dir, const char *name, const json_t *, struct error *); /* In one step. */
json_t *json_read(int dir, const char *name, struct error *); /* An object, or NULL. */

/* Opens a file of one object per line for appending, first cutting off a torn last line. */
int json_log_open(int dir, const char *name, struct error *);
int json_log_append(int fd, const json_t *); /* Sets errno. */
/* Visits each whole line of such a file, if it exists. A visitor that fails ends the reading. */
int json_log_read(int dir, const char *name, int (*visit)(void *, const json_t *, struct error *),
		  void *context, struct error *);

#endif
