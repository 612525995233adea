/*
 * Passes a struct of schema.h to another of fumehood's processes, as JSON in a memfd. Unlike a
 * datagram, a memfd has no size limit. Unlike a stream, it arrives whole or not at all.
 */
#ifndef CORE_IPC_PAYLOAD_H
#define CORE_IPC_PAYLOAD_H

#include "core/util/schema.h"

/* Returns the memfd, or -1 with errno set. */
int payload_write(const struct schema *, const void *value);
/* On success, free `out` with schema_free. On failure it is untouched, and errno is set. */
int payload_read(const struct schema *, void *out, int fd);

#endif
