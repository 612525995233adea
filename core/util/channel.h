/* Fixed-size messages, with descriptors, between our own processes. Failures set errno. */
#ifndef CORE_UTIL_CHANNEL_H
#define CORE_UTIL_CHANNEL_H

#include <stddef.h>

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

int socket_option(int socket, int name); /* At SOL_SOCKET, or -1. */

/* Makes closing the socket reset its connection. */
void socket_arm_reset(int socket);

#endif
