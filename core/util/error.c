#include "core/util/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void add_text(struct error *err, const char *text)
{
	size_t used = strlen(err->message);
	size_t length = strnlen(text, sizeof(err->message) - used - 1);

	memcpy(err->message + used, text, length);
	err->message[used + length] = '\0';
}

PRINTF_LIKE(2, 0) static void add_format(struct error *err, const char *format, va_list args)
{
	size_t used = strlen(err->message);

	vsnprintf(err->message + used, sizeof(err->message) - used, format, args);
}

void error_describe(struct error *err, int code, const char *format, ...)
{
	va_list args;

	err->code = code;
	err->message[0] = '\0';
	va_start(args, format);
	add_format(err, format, args);
	va_end(args);
}

void error_describe_errno(struct error *err, const char *format, ...)
{
	va_list args;

	err->code = errno;
	err->message[0] = '\0';
	va_start(args, format);
	add_format(err, format, args);
	va_end(args);
	add_text(err, ": ");
	add_text(err, strerror(err->code));
}

void error_prepend(struct error *err, const char *format, ...)
{
	const struct error inner = *err;
	va_list args;

	err->message[0] = '\0';
	va_start(args, format);
	add_format(err, format, args);
	va_end(args);
	add_text(err, ": ");
	add_text(err, inner.message);
}

void error_append(struct error *err, const char *format, ...)
{
	va_list args;

	add_text(err, "; ");
	va_start(args, format);
	add_format(err, format, args);
	va_end(args);
}
