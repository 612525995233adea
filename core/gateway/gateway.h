/* The process that handles the jail's bytes. It can neither open a file nor connect. */
#ifndef CORE_GATEWAY_GATEWAY_H
#define CORE_GATEWAY_GATEWAY_H

#include <sys/types.h>

#include "core/gateway/config.h"
#include "core/gateway/message.h"

struct gateway {
	pid_t pid;
	int channel;
};

/* It is forked, so no other thread may be using OpenSSL. */
int gateway_start(struct gateway *, struct gateway_config *, struct error *);
int gateway_await(struct gateway *, struct error *); /* Until it is confined. */
int gateway_send(const struct gateway *, const struct gateway_order *, const int *fds,
		 size_t count);
/* Returns 1 with a report, 0 if none came within the time, or -1 once the gateway is gone. */
int gateway_receive(const struct gateway *, struct gateway_report *, int timeout_ms);
/* Asks it to pass on what it still holds, report, and exit. */
void gateway_drain(const struct gateway *);
void gateway_kill(const struct gateway *); /* Does not wait. */
void gateway_close(struct gateway *);

#endif
