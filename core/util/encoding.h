/* Percent-encoding, JSON's escapes, base64 and hex. Each function appends. Decoders are lenient. */
#ifndef CORE_UTIL_ENCODING_H
#define CORE_UTIL_ENCODING_H

#include <stdint.h>

#include "core/util/buffer.h"

struct escape {
	uint8_t width, length; /* The lengths of the escape and of its decoded form. */
	uint32_t value;	       /* A byte, or a character that takes several in UTF-8. */
};

void decode_percent(struct buffer *, const char *text, size_t length);
void decode_json_escapes(struct buffer *, const char *text, size_t length);
/* These read the escape at the start of the text. Its width is 0 if there is none. */
struct escape read_percent_escape(const char *text, size_t length);
struct escape read_json_escape(const char *text, size_t length);
void encode_base64(struct buffer *, const void *data, size_t length);
/* A digit's value, or -1. Both alphabets of base64 count. */
int base64_digit(char);
int hex_digit(char);
/* These skip every character that is not a digit. */
void decode_base64(struct buffer *, const char *text, size_t length);
void decode_hex(struct buffer *, const char *text, size_t length);

#endif
