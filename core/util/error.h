/* Error messages that gather context as they are returned. Each setter returns -1. */
#ifndef CORE_UTIL_ERROR_H
#define CORE_UTIL_ERROR_H

struct error {
	int code; /* The errno behind it, or 0. */
	char message[1024];
};

#define PRINTF_LIKE(text, first) __attribute__((format(printf, text, first)))

void error_describe(struct error *, int code, const char *format, ...) PRINTF_LIKE(3, 4);
void error_describe_errno(struct error *, const char *format, ...) PRINTF_LIKE(2, 3);
void error_prepend(struct error *, const char *format, ...) PRINTF_LIKE(2, 3);
void error_append(struct error *, const char *format, ...) PRINTF_LIKE(2, 3);

/* Macros, so that compilers and analyzers see the -1 at the call site. */
static inline int error_failed(void)
{
	return -1;
}

#define error_set(err, ...) (error_describe(err, 0, __VA_ARGS__), error_failed())
/* Adds ": " and the text of errno. */
#define error_errno(err, ...) (error_describe_errno(err, __VA_ARGS__), error_failed())
/* Prepends the caller's context. */
#define error_wrap(err, ...) (error_prepend(err, __VA_ARGS__), error_failed())
/* Appends how to fix the problem. */
#define error_hint(err, ...) (error_append(err, __VA_ARGS__), error_failed())

#endif
