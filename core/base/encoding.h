/* Percent-encoding, JSON's escapes, base64 and hex. Each function appends. Decoders are lenient. */
#ifndef CORE_BASE_ENCODING_H
#define CORE_BASE_ENCODING_H

#include "core/base/buffer.h"

void decode_percent(struct buffer *, const char *text, size_t length);
/* Decodes only those that stand for ASCII. */
void decode_json_escapes(struct buffer *, const char *text, size_t length);
/* These decode the escape at the start of the text, and return its length, or 0 for none. */
size_t read_percent_escape(const char *text, size_t length, char *out);
size_t read_json_escape(const char *text, size_t length, char *out);
void encode_base64(struct buffer *, const void *data, size_t length);
/* A digit's value, or -1. Both alphabets of base64 count. */
int base64_digit(char);
int hex_digit(char);
/* Pass over what is no digit. */
void decode_base64(struct buffer *, const char *text, size_t length);
void decode_hex(struct buffer *, const char *text, size_t length);

#endif
