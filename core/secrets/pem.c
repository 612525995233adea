#include "core/secrets/pem.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>

#define PEM_END "-----END"
#define BODY_BYTES_MAX (16 << 10)
#define LINE_DIGITS_MIN 16
#define GAP_BYTES_MAX 160 /* Between two lines: headers, line numbers, or quotes. */

static bool is_digit(char byte)
{
	return isalnum((unsigned char)byte) || byte == '+' || byte == '/' || byte == '=';
}

/* Moves *at to the next run of digits that are no part of an escape, and returns its length. */
static size_t next_run(const char *text, size_t length, size_t *at)
{
	size_t end;

	while (*at < length && !is_digit(text[*at])) {
		char byte = text[(*at)++];

		if (byte == '%')
			for (int i = 0; i < 2 && *at < length; i++)
				*at += isxdigit((unsigned char)text[*at]) != 0;
		else if (byte == '\\' && *at < length && text[*at] != '\\')
			*at += text[*at] == 'u' ? MIN(strlen("u0000"), length - *at) : 1;
	}
	for (end = *at; end < length && is_digit(text[end]);)
		end++;
	return end - *at;
}

/*
 * A complete key has only its own text between BEGIN and END. A truncated or quoted key is mixed
 * with other text, so there only long runs of base64 are masked.
 */
bool pem_mask_body(const char *text, size_t length, char *masked)
{
	size_t body = strnlen(text, MIN(length, BODY_BYTES_MAX)), line_end = 0, last = 0, run;
	const char *end = memmem(text, body, PEM_END, strlen(PEM_END));
	size_t last_run = 0, at = 0;
	bool is_quoted;

	body = end ? (size_t)(end - text) : body;
	is_quoted = memchr(text, '"', body) != NULL;
	for (; (run = next_run(text, body, &at)) && at - line_end <= GAP_BYTES_MAX; at += run) {
		last = at;
		last_run = run;
		if (run < LINE_DIGITS_MIN && (!end || is_quoted))
			continue;
		line_end = at + run;
		if (masked)
			memset(masked + at, 'x', run);
	}
	/* The last line can be short. */
	if (masked && end && line_end && !run)
		memset(masked + last, 'x', last_run);
	return !end && body == length && (!is_quoted || length - line_end <= 2 * GAP_BYTES_MAX);
}
