/* The progress of work on one thread, in words, for another thread to draw. */
#ifndef TUI_SHARED_PROGRESS_H
#define TUI_SHARED_PROGRESS_H

#include <pthread.h>

#include "tui/format.h"

struct shared_progress {
	pthread_mutex_t lock;
	char text[FORMAT_PROGRESS_MAX];
};

#define SHARED_PROGRESS_INIT                                                                       \
	{                                                                                          \
		.lock = PTHREAD_MUTEX_INITIALIZER                                                  \
	}

/* A progress_fn, whose context is the struct. */
void shared_progress_set(void *context, const char *what, uint64_t done, uint64_t total);
/* NULL until something has been reported. */
const char *shared_progress_get(struct shared_progress *, char out[FORMAT_PROGRESS_MAX]);

#endif
