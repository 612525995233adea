/* How far long work has come. Each thread has its own listener, and starts with none. */
#ifndef CORE_UTIL_PROGRESS_H
#define CORE_UTIL_PROGRESS_H

#include <stdbool.h>
#include <stdint.h>

/* total is 0 when it is not known. */
typedef void progress_fn(void *context, const char *what, uint64_t done, uint64_t total);

void progress_listen(progress_fn *, void *context); /* NULL stops listening. */
/* Cheap enough for every step: the listener hears nothing at first, then ten calls a second. */
void progress_report(const char *what, uint64_t done, uint64_t total);

/* A listener can ask that the work be given up. Work that can stop halfway looks at this. */
void progress_cancel(void);
bool progress_is_cancelled(void);

#endif
