/* Messages, with descriptors, between our own processes. Failures set errno. */
#ifndef CORE_UTIL_CHANNEL_H
#define CORE_UTIL_CHANNEL_H

#include "core/util/schema.h"

#define CHANNEL_FDS_MAX 8
/* Every send has this flag, so that the seccomp filter can let init's messages pass untrapped. */
#define CHANNEL_MARK MSG_EOR

int channel_open(int ends[2]);
int channel_send(int channel, const void *message, size_t size, const int *fds, size_t fd_count);
/*
 * Returns 1 for a message of exactly this size, 0 once the peer is gone, or -1. Fills all
 * fd_count slots, with -1 where no descriptor came.
 */
int channel_receive(int channel, void *message, size_t size, int *fds, size_t fd_count);

/*
 * A payload passes a struct of schema.h, as JSON in a memfd. Unlike a datagram, a memfd has no size
 * limit. Unlike a stream, it arrives whole or not at all.
 */
int payload_write(const struct schema *, const void *value); /* Returns the memfd. */
/* On success, free `out` with schema_free. On failure it is untouched. */
int payload_read(const struct schema *, void *out, int fd);
/* The same with a long text after the JSON, which would take milliseconds to escape and parse. */
int payload_write_with_tail(const struct schema *, const void *value, const char *tail);
int payload_read_with_tail(const struct schema *, void *out, char **tail, int fd);

int socket_option(int socket, int name); /* At SOL_SOCKET, or -1. */

/* Makes closing the socket reset its connection. */
void socket_arm_reset(int socket);

#endif
