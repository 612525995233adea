/* An inotify descriptor that knows the path of each of its watches. */
#ifndef CORE_UTIL_INOTIFY_H
#define CORE_UTIL_INOTIFY_H

#include <sys/inotify.h>

#include "core/util/table.h"

/* Watches are limited for each user, and other programs need some too. */
#define INOTIFY_WATCHER_WATCHES_MAX 8192
#define INOTIFY_WATCHER_QUEUE_BYTES (4 << 20) /* About what a full queue holds. */

struct inotify_watcher {
	int fd;
	struct table paths; /* By watch. */
};

/* The path is NULL for an overflow of the queue, and for nothing else. */
typedef void notified_fn(void *context, const char *path, uint32_t mask);

/* These set errno. */
int inotify_watcher_open(struct inotify_watcher *);
int inotify_watcher_add(struct inotify_watcher *, int file, const char *path, uint32_t mask);
/*
 * Delivers at most `bytes` of events, because the jail can refill the queue as fast as it is read.
 */
void inotify_watcher_read(struct inotify_watcher *, size_t bytes, notified_fn *, void *context);

#endif
