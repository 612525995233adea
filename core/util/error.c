#include "core/util/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* What does not fit is cut off. */
static void add_text(struct error *err, const char *separator, const char *text)
{
	size_t used = strlen(err->message);

	if (snprintf(err->message + used, sizeof(err->message) - used, "%s%s", separator, text) < 0)
		err->message[used] = '\0';
}

void error_describe(struct error *err, int code, const char *format, ...)
{
	va_list args;

	err->code = code;
	va_start(args, format);
	vsnprintf(err->message, sizeof(err->message), format, args);
	va_end(args);
}

void error_describe_errno(struct error *err, const char *format, ...)
{
	va_list args;

	err->code = errno;
	va_start(args, format);
	vsnprintf(err->message, sizeof(err->message), format, args);
	va_end(args);
	add_text(err, ": ", strerror(err->code));
}

void error_prepend(struct error *err, const char *format, ...)
{
	const struct error inner = *err;
	va_list args;

	va_start(args, format);
	vsnprintf(err->message, sizeof(err->message), format, args);
	va_end(args);
	add_text(err, ": ", inner.message);
}

void error_append(struct error *err, const char *format, ...)
{
	char hint[sizeof(err->message)];
	va_list args;

	va_start(args, format);
	vsnprintf(hint, sizeof(hint), format, args);
	va_end(args);
	add_text(err, "; ", hint);
}
