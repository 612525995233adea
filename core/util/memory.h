/* Allocation that aborts instead of failing, and clean-up at the end of a scope. */
#ifndef CORE_UTIL_MEMORY_H
#define CORE_UTIL_MEMORY_H

#include <errno.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "core/util/error.h"

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define UNUSED __attribute__((unused))
#define NEVER_NULL __attribute__((returns_nonnull))

NEVER_NULL void *xcalloc(size_t count, size_t size);
NEVER_NULL void *xrealloc(void *old, size_t count, size_t size);
NEVER_NULL char *xstrdup(const char *);
NEVER_NULL char *xstrndup(const char *, size_t length);
NEVER_NULL char *xasprintf(const char *format, ...) PRINTF_LIKE(1, 2);
char *xvasprintf(const char *format, va_list) PRINTF_LIKE(1, 0);
char *xstrdup_or_null(const char *);

/* Makes room for one more zeroed item. The array must have been allocated only by this function. */
NEVER_NULL void *array_grow(void *items, size_t count, size_t size);
/* Appends a zeroed item and yields its address. */
#define array_push(items, count)                                                                   \
	((items) = array_grow(items, count, sizeof(__typeof__(*(items)))), &(items)[(count)++])
/* Loops over an array. `item` is a new pointer to `type`. */
#define array_foreach(type, item, items, count)                                                    \
	for (type *item = (items); item < (items) + (count); item++)
/* qsort, for arrays that may be NULL. */
void array_sort(void *items, size_t count, size_t size, int (*order)(const void *, const void *));

static inline void free_pointer(void *address)
{
	free(*(void **)address);
}

/* Closes *fd if it is open and marks it closed, keeping errno. */
static inline void close_fd(int *fd)
{
	int saved = errno;

	if (*fd >= 0)
		close(*fd);
	*fd = -1;
	errno = saved;
}

static inline int take_fd(int *fd)
{
	int taken = *fd;

	*fd = -1;
	return taken;
}

#define scoped(release) __attribute__((cleanup(release)))
#define scoped_free scoped(free_pointer)
#define scoped_fd scoped(close_fd)

#endif
